type: object
properties:
  size: { enum: [quick, full] }
  seed: { type: integer, minimum: 0 }
  results: { type: string, minLength: 1 }
  published: { type: string, minLength: 1 }
  only:
    description: Load just these groups of studies.
    type: [string, array]
    items: { type: string }
required: [size, seed, results, published]
additionalProperties: false
