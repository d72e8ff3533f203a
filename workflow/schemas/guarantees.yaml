$defs:
  count: { type: integer, minimum: 1 }
  repeats: { type: integer, minimum: 2 }
  positive: { type: number, exclusiveMinimum: 0 }
  counts: { type: array, items: { $ref: "#/$defs/count" }, minItems: 2, uniqueItems: true }
  positives: { type: array, items: { $ref: "#/$defs/positive" }, minItems: 2, uniqueItems: true }
  rate_model:
    type: object
    properties:
      base:
        type: object
        properties:
          side: { $ref: "#/$defs/repeats" }
          rank: { $ref: "#/$defs/count" }
          per_column: { $ref: "#/$defs/count" }
          snr: { $ref: "#/$defs/positive" }
        required: [side, rank, per_column, snr]
        additionalProperties: false
      sweeps:
        type: object
        properties:
          per_column: { $ref: "#/$defs/counts" }
          rank: { $ref: "#/$defs/counts" }
          side: { $ref: "#/$defs/counts" }
          # Slopes are fitted where snr <= 1 and where spikiness > 1.
          snr: { $ref: "#/$defs/positives", contains: { maximum: 1 }, minContains: 2 }
          spikiness:
            $ref: "#/$defs/positives"
            items: { minimum: 1 }
            contains: { exclusiveMinimum: 1 }
            minContains: 2
        required: [per_column, rank, side, snr, spikiness]
        additionalProperties: false
    required: [base, sweeps]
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
          sketch: { $ref: "#/$defs/rate_model" }
          entries: { $ref: "#/$defs/rate_model" }
          dense: { $ref: "#/$defs/rate_model" }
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
        propertyNames: &geometry_keys { enum: [side, rank, per_column] }
        additionalProperties: { $ref: "#/$defs/count" }
        minProperties: 3
      sweeps:
        type: object
        propertyNames: *geometry_keys
        additionalProperties: { $ref: "#/$defs/counts" }
        minProperties: 3
    required: [trials, draws, base, sweeps]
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
