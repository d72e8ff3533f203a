$defs:
  whole: { type: integer, minimum: 1 }
  positive: { type: number, exclusiveMinimum: 0 }
  trials: { type: integer, minimum: 2 }
  shape: { type: array, items: { type: integer, minimum: 2 }, minItems: 2, maxItems: 2 }
  ranks: { type: array, items: { $ref: "#/$defs/whole" }, minItems: 1, maxItems: 6 }
  counts: { type: array, items: { $ref: "#/$defs/whole" }, minItems: 2, uniqueItems: true }
  noises: { type: array, items: { $ref: "#/$defs/positive" }, minItems: 2, uniqueItems: true }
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
    required: [shape, counts, noises, trials]
    properties:
      shape: { $ref: "#/$defs/shape" }
      counts: { $ref: "#/$defs/counts" }
      noises: { $ref: "#/$defs/noises" }
      trials: { $ref: "#/$defs/trials" }
  rate:
    type: object
    additionalProperties: false
    required: [cases, oversampling, noises, trials]
    properties:
      cases:
        type: array
        minItems: 2
        maxItems: 6
        items: { type: array, items: { $ref: "#/$defs/whole" }, minItems: 3, maxItems: 3 }
      oversampling: { $ref: "#/$defs/counts" }
      noises: { $ref: "#/$defs/noises" }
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
