type: object
properties:
  alpha: { type: number, exclusiveMinimum: 0 }
  cases:
    type: object
    minProperties: 1
    propertyNames: { pattern: "^[a-z_]+$" }
    additionalProperties:
      type: object
      properties:
        d1: { type: integer, minimum: 1 }
        d2: { type: integer, minimum: 1 }
        rank: { type: number, minimum: 1 }
        free_rows: { type: integer, minimum: 1 }
      required: [d1, d2, rank, free_rows]
      additionalProperties: false
required: [alpha, cases]
additionalProperties: false
