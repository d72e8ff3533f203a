$defs:
  count: { type: integer, minimum: 1 }
  counts: { type: array, minItems: 2, uniqueItems: true, items: { $ref: "#/$defs/count" } }
  sweep:
    type: object
    properties:
      levels:
        { type: array, minItems: 2, uniqueItems: true, items: { type: number, exclusiveMinimum: 0 } }
    required: [levels]
    additionalProperties: false
  sweep_from_one:
    $ref: "#/$defs/sweep"
    properties: { levels: { items: { minimum: 1 } } }
type: object
properties:
  phase:
    type: object
    properties:
      side: { type: integer, minimum: 2 }
      ranks: { $ref: "#/$defs/counts" }
      per_column: { $ref: "#/$defs/counts" }
      trials: { $ref: "#/$defs/count" }
    required: [side, ranks, per_column, trials]
    additionalProperties: false
  models:
    type: object
    properties:
      common:
        type: object
        properties:
          shape: { type: array, minItems: 2, maxItems: 2, items: { type: integer, minimum: 4 } }
          rank: { type: integer, minimum: 2 }
          per_column: { $ref: "#/$defs/count" }
          snr_db: { type: number }
          radius_fractions: { type: array, minItems: 1, items: { type: number, exclusiveMinimum: 0 } }
          trials: { type: integer, minimum: 2 }
        required: [shape, rank, per_column, snr_db, radius_fractions, trials]
        additionalProperties: false
      sweeps:
        type: object
        properties:
          noise: { $ref: "#/$defs/sweep" }
          measurements: { $ref: "#/$defs/sweep", properties: { levels: { $ref: "#/$defs/counts" } } }
          tail: { $ref: "#/$defs/sweep" }
          condition: { $ref: "#/$defs/sweep_from_one" }
          hidden_column: { $ref: "#/$defs/sweep" }
          spikiness: { $ref: "#/$defs/sweep_from_one" }
        required: [noise, measurements, tail, condition, hidden_column, spikiness]
        additionalProperties: false
    required: [common, sweeps]
    additionalProperties: false
required: [phase, models]
additionalProperties: false
