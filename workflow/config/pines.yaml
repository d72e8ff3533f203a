# The Indian Pines cube: the top left `side` x `side` pixels, 145 for all, each with 200 bands.
# The mixed norm's radius, in units of a typical pixel's norm, is chosen on `pixels` random pixels.
quick:
  sketch: { side: 48, per_column: 20 }
  mixed: { radii: [1.1, 1.2], pixels: 400, tol: 1.0e-2 }
full:
  sketch: { side: 145, per_column: 20 }
  mixed: { radii: [1.1, 1.2, 1.3, 1.4], pixels: 2000, tol: 1.0e-2 }
