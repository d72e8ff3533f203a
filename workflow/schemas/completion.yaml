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
      layout: { enum: [wide, long] }
      columns: { type: array }
      exclude: { type: array }
      missing: { type: array }
      header: { type: boolean }
      decimal: { enum: [".", ","] }
      encoding: { type: string }
      sheet: { type: string }
      variable: { type: string }
    additionalProperties: false
required: [tables, hidden, trials, matrix, read]
additionalProperties: false
