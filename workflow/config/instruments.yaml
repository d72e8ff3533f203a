# Two generated series of `frames` images, each `side` x `side`. `share` is Hadamard patterns per
# pixel. The mixed norm's radii are in units of the largest frame's norm; larger ones are slow.
quick:
  mri: { side: 48, frames: 20, lines: 6, coils: 2, snr_db: 40 }
  video: { side: 32, frames: 48, share: 0.15, snr_db: 40 }
  mixed: { radii: [1.05], tol: 1.0e-2 }
full:
  mri: { side: 96, frames: 30, lines: 10, coils: 4, snr_db: 40 }
  video: { side: 64, frames: 128, share: 0.08, snr_db: 40 }
  mixed: { radii: [1.0, 1.1], tol: 1.0e-2 }
