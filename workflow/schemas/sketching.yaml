$defs:
  count: { type: integer, minimum: 1 }
  positive: { type: number, exclusiveMinimum: 0 }
  counts: { type: array, minItems: 1, uniqueItems: true, items: { $ref: "#/$defs/count" } }
  sweep:
    type: object
    properties:
      side: { type: integer, minimum: 2 }
      ranks: { $ref: "#/$defs/counts", maxItems: 6 }
      per_column: { $ref: "#/$defs/counts" }
      snr_db: { type: array, minItems: 1, uniqueItems: true, items: { type: number } }
      trials: { type: integer, minimum: 2 }
    required: [side, ranks, per_column, snr_db, trials]
    additionalProperties: false
type: object
properties:
  measurements:
    $ref: "#/$defs/sweep"
    properties: { per_column: { minItems: 3 }, snr_db: { maxItems: 1 } }
  snr:
    $ref: "#/$defs/sweep"
    properties: { ranks: { maxItems: 1 }, per_column: { maxItems: 6 }, snr_db: { minItems: 3 } }
  race:
    type: object
    properties:
      instance:
        type: object
        properties:
          side: { type: integer, minimum: 2 }
          rank: { $ref: "#/$defs/count" }
          per_column: { $ref: "#/$defs/count" }
          snr_db: { type: number }
          radius_fraction: { $ref: "#/$defs/positive", exclusiveMaximum: 1 }
        required: [side, rank, per_column, snr_db, radius_fraction]
        additionalProperties: false
      solve:
        type: object
        properties:
          tol: { $ref: "#/$defs/positive" }
          max_time: { $ref: "#/$defs/positive" }
        required: [tol, max_time]
        additionalProperties: false
      printed:
        type: object
        properties:
          rhos: { type: array, minItems: 1, maxItems: 3, items: { $ref: "#/$defs/positive" } }
          iterations: { $ref: "#/$defs/count" }
        required: [rhos, iterations]
        additionalProperties: false
    required: [instance, solve, printed]
    additionalProperties: false
required: [measurements, snr, race]
additionalProperties: false
