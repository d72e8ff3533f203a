$defs:
  whole: { type: integer, minimum: 1 }
  positive: { type: number, exclusiveMinimum: 0 }
  trials: { type: integer, minimum: 2 }
  shape: { type: array, items: { type: integer, minimum: 2 }, minItems: 2, maxItems: 2 }
  ranks: { type: array, items: { $ref: "#/$defs/whole" }, minItems: 1, maxItems: 6 }
  counts: { type: array, items: { $ref: "#/$defs/whole" }, minItems: 2, uniqueItems: true }
  positives: { type: array, items: { $ref: "#/$defs/positive" }, minItems: 2, uniqueItems: true }
  rate_points:
    type: object
    properties:
      side: { type: integer, minimum: 8 }
      rank: { $ref: "#/$defs/whole" }
      noise: { $ref: "#/$defs/positive" }
      fractions: { $ref: "#/$defs/positives" }
      sides: { $ref: "#/$defs/counts" }
      per_column: { $ref: "#/$defs/whole" }
      noises: { $ref: "#/$defs/positives" }
      ranks: { type: array, items: { $ref: "#/$defs/whole" }, uniqueItems: true }
    required: [side, rank, noise, fractions, sides, per_column, noises, ranks]
    additionalProperties: false
type: object
additionalProperties: false
required: [identities, geometry, bound, curvature, noise, rate, spectra, transition]
properties:
  identities:
    type: object
    additionalProperties: false
    required: [shape, trials]
    properties:
      shape: { $ref: "#/$defs/shape" }
      trials: { $ref: "#/$defs/trials" }
  geometry:
    type: object
    additionalProperties: false
    required: [shape, ranks, conditions, draws]
    properties:
      shape: { $ref: "#/$defs/shape" }
      ranks: { $ref: "#/$defs/ranks" }
      conditions: { type: array, items: { type: number, minimum: 1 }, minItems: 1 }
      draws: { $ref: "#/$defs/trials" }
  bound:
    type: object
    additionalProperties: false
    required: [shape, rank, counts, noise, trials]
    properties:
      shape: { $ref: "#/$defs/shape" }
      rank: { $ref: "#/$defs/whole" }
      counts: { $ref: "#/$defs/counts" }
      noise: { $ref: "#/$defs/positive" }
      trials: { $ref: "#/$defs/trials" }
  curvature:
    type: object
    additionalProperties: false
    required: [shape, rank, counts, trials]
    properties:
      shape: { $ref: "#/$defs/shape" }
      rank: { $ref: "#/$defs/whole" }
      counts: { $ref: "#/$defs/counts" }
      trials: { $ref: "#/$defs/trials" }
  noise:
    type: object
    additionalProperties: false
    required: [side, counts, sides, trials]
    properties:
      side: { type: integer, minimum: 3 }
      counts: { $ref: "#/$defs/counts" }
      sides: { $ref: "#/$defs/counts", items: { minimum: 3 } }
      trials: { $ref: "#/$defs/trials" }
  rate:
    type: object
    additionalProperties: false
    required: [norms, trials]
    properties:
      norms:
        type: object
        propertyNames: { enum: [nuclear, k-support] }
        additionalProperties: { $ref: "#/$defs/rate_points" }
        minProperties: 2
      trials: { $ref: "#/$defs/trials" }
  spectra:
    type: object
    additionalProperties: false
    required: [side, count, noise, trials]
    properties:
      side: { type: integer, minimum: 14 }
      count: { $ref: "#/$defs/whole" }
      noise: { $ref: "#/$defs/positive" }
      trials: { $ref: "#/$defs/trials" }
  transition:
    type: object
    additionalProperties: false
    required: [ranks, offsets, trials]
    properties:
      ranks:
        type: object
        minProperties: 1
        propertyNames: { pattern: "^[1-9][0-9]*x[1-9][0-9]*$" }
        additionalProperties: { $ref: "#/$defs/ranks" }
      offsets: { type: array, items: { type: number, minimum: -1, maximum: 1 }, minItems: 2 }
      trials: { $ref: "#/$defs/trials" }
