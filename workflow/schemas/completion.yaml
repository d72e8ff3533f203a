type: object
properties:
  tables:
    type: array
    minItems: 1
    uniqueItems: true
    items: { enum: [wine, breast_cancer, diabetes, digits, iris] }
  hidden:
    type: array
    minItems: 1
    uniqueItems: true
    items: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
  trials: { type: integer, minimum: 1 }
  matrix: { type: [string, "null"], minLength: 1 }
  read:
    type: object
    properties:
      layout: { enum: [wide, long, null] }
      columns: { type: [array, "null"] }
      exclude: { type: [array, "null"] }
      include: { type: [array, "null"] }
      not_missing: { type: [array, "null"] }
      flags: { type: [array, "null"] }
      missing: { type: [array, "null"] }
      header: { type: [boolean, "null"] }
      decimal: { enum: [".", ",", null] }
      encoding: { type: [string, "null"] }
      sheet: { type: [string, "null"] }
      variable: { type: [string, "null"] }
    additionalProperties: false
required: [tables, hidden, trials, matrix, read]
additionalProperties: false
