type: object
properties:
  sketch:
    type: object
    properties:
      side: { type: integer, minimum: 8, maximum: 145 }
      per_column: { type: integer, minimum: 2, maximum: 200 }
    required: [side, per_column]
    additionalProperties: false
  mixed:
    type: object
    properties:
      radii: { type: array, minItems: 1, items: { type: number, exclusiveMinimum: 0 } }
      pixels: { type: integer, minimum: 10 }
      tol: { type: number, exclusiveMinimum: 0 }
    required: [radii, pixels, tol]
    additionalProperties: false
required: [sketch, mixed]
additionalProperties: false
