type: object
properties:
  size: { enum: [quick, full] }
  seed: { type: integer, minimum: 0 }
  results: { type: string, minLength: 1 }
  published: { type: string, minLength: 1 }
  estimators:
    description: Functions that join every comparison, each as module:function.
    type: [string, array, "null"]
    items: { type: string }
  only:
    description: Load just these groups of studies.
    type: [string, array]
    items: { type: string }
required: [size, seed, results, published, estimators]
additionalProperties: false
