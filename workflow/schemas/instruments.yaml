type: object
properties:
  mri:
    type: object
    properties:
      side: { type: integer, minimum: 8 }
      frames: { type: integer, minimum: 2 }
      lines: { type: integer, minimum: 1 }
      coils: { type: integer, minimum: 1 }
      snr_db: { type: number }
    required: [side, frames, lines, coils, snr_db]
    additionalProperties: false
  video:
    type: object
    properties:
      side: { type: integer, minimum: 8 }
      frames: { type: integer, minimum: 2 }
      share: { type: number, exclusiveMinimum: 0, maximum: 1 }
      snr_db: { type: number }
    required: [side, frames, share, snr_db]
    additionalProperties: false
  mixed:
    type: object
    properties:
      radii: { type: array, minItems: 1, items: { type: number, exclusiveMinimum: 0 } }
      tol: { type: number, exclusiveMinimum: 0 }
    required: [radii, tol]
    additionalProperties: false
required: [mri, video, mixed]
additionalProperties: false
