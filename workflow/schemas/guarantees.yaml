$defs:
  count: { type: integer, minimum: 1 }
  repeats: { type: integer, minimum: 2 }
  positive: { type: number, exclusiveMinimum: 0 }
  counts: { type: array, items: { $ref: "#/$defs/count" }, minItems: 2, uniqueItems: true }
  positives: { type: array, items: { $ref: "#/$defs/positive" }, minItems: 2, uniqueItems: true }
  rate_points:
    type: object
    properties:
      side: { type: integer, minimum: 8 }
      rank: { $ref: "#/$defs/count" }
      noise: { $ref: "#/$defs/positive" }
      fractions: { $ref: "#/$defs/positives" }
      sides: { $ref: "#/$defs/counts" }
      per_column: { $ref: "#/$defs/count" }
      noises: { $ref: "#/$defs/positives" }
      ranks: { type: array, items: { $ref: "#/$defs/count" }, uniqueItems: true }
    required: [side, rank, noise, fractions, sides, per_column, noises, ranks]
    additionalProperties: false
type: object
properties:
  rates:
    type: object
    properties:
      trials: { $ref: "#/$defs/repeats" }
      models:
        type: object
        properties:
          sketch: { $ref: "#/$defs/rate_points" }
          entries: { $ref: "#/$defs/rate_points" }
          dense: { $ref: "#/$defs/rate_points" }
        required: [sketch, entries, dense]
        additionalProperties: false
    required: [trials, models]
    additionalProperties: false
  geometry:
    type: object
    properties:
      trials: { $ref: "#/$defs/repeats" }
      draws: { $ref: "#/$defs/repeats" }
      base:
        type: object
        propertyNames: { enum: [side, rank, per_column] }
        additionalProperties: { $ref: "#/$defs/count" }
        minProperties: 3
      sweeps:
        type: object
        propertyNames: { enum: [rank, per_column] }
        additionalProperties: { $ref: "#/$defs/counts" }
        minProperties: 2
      sides:
        type: object
        propertyNames: { enum: [sketch, entries, dense] }
        additionalProperties: { $ref: "#/$defs/counts" }
        minProperties: 3
    required: [trials, draws, base, sweeps, sides]
    additionalProperties: false
  embedding:
    type: object
    properties:
      length: { $ref: "#/$defs/count" }
      dimensions: { $ref: "#/$defs/counts", items: { minimum: 2 } }
      trials: { $ref: "#/$defs/repeats" }
    required: [length, dimensions, trials]
    additionalProperties: false
  sandwich:
    type: object
    properties:
      d1: { $ref: "#/$defs/count" }
      d2: { $ref: "#/$defs/count" }
      rank: { $ref: "#/$defs/count" }
      alpha: { $ref: "#/$defs/positive" }
      zeta: { $ref: "#/$defs/positive", exclusiveMaximum: 1 }
      counts: { $ref: "#/$defs/counts" }
      noises: { $ref: "#/$defs/positives" }
      designs: { $ref: "#/$defs/repeats" }
      draws: { $ref: "#/$defs/repeats" }
    required: [d1, d2, rank, alpha, zeta, counts, noises, designs, draws]
    additionalProperties: false
  counterexample:
    type: object
    properties:
      d1: { $ref: "#/$defs/count" }
      per_column: { $ref: "#/$defs/count" }
      widths: { $ref: "#/$defs/counts" }
      simulated: { $ref: "#/$defs/count" }
      trials: { $ref: "#/$defs/repeats" }
    required: [d1, per_column, widths, simulated, trials]
    additionalProperties: false
  testing:
    type: object
    properties:
      packings:
        type: array
        minItems: 1
        items:
          type: object
          propertyNames: { enum: [d1, d2, rank] }
          additionalProperties: { $ref: "#/$defs/count" }
          minProperties: 3
      per_column: { $ref: "#/$defs/count" }
      noises: { $ref: "#/$defs/positives" }
      trials: { $ref: "#/$defs/repeats" }
    required: [packings, per_column, noises, trials]
    additionalProperties: false
  identities:
    type: object
    properties:
      matrices: { $ref: "#/$defs/count" }
      programs: { $ref: "#/$defs/count" }
    required: [matrices, programs]
    additionalProperties: false
required: [rates, geometry, embedding, sandwich, counterexample, testing, identities]
additionalProperties: false
