# The first paper's claims. A sweep varies one key of `base`; matrices are side x side, and every
# model takes per_column * side measurements. snr is alpha^2 over the noise variance, not in dB.
# The error's base points keep it well below alpha^2 per column, where the constraint alone would
# explain it, and the noise high enough for the constraint to matter. The geometry's ranks span
# all values that differ, from 1 to the side.
quick:
  rates:
    trials: 5
    models:
      sketch: &quick_local
        base: { side: 24, rank: 1, per_column: 32, snr: 0.5 }
        sweeps:
          per_column: [16, 32, 64]
          rank: [1, 2, 4]
          side: [16, 24, 36]
          snr: [0.25, 0.5, 1, 4]
          spikiness: [1, 1.5, 2, 3]
      entries: *quick_local
      dense: *quick_local
  geometry:
    trials: 3
    draws: 3
    base: { side: 10, rank: 1, per_column: 32 }
    sweeps:
      per_column: [16, 64, 256]
      rank: [1, 2, 4, 10]
      side: [6, 10, 16]
  embedding: { length: 256, dimensions: [4, 16, 64], trials: 3 }
  sandwich:
    d1: 12
    d2: 24
    rank: 2
    alpha: 2.0
    zeta: 0.05
    counts: [8, 256]
    noises: [0.25, 1, 4, 16]
    designs: 4
    draws: 10
  counterexample:
    d1: 2
    per_column: 1000
    widths: [100, 1000, 10000, 100000, 1000000]
    simulated: 500
    trials: 4
  testing:
    packings: &packings
      - { d1: 6, d2: 16, rank: 3 }
      - { d1: 5, d2: 55, rank: 2 }
    per_column: 4
    noises: [2, 4, 8, 16, 32]
    trials: 150
  identities: { matrices: 12, programs: 1 }
full:
  rates:
    trials: 12
    models:
      sketch: &full_local
        base: { side: 48, rank: 2, per_column: 64, snr: 0.5 }
        sweeps:
          per_column: [16, 32, 64, 128, 256]
          rank: [1, 2, 4, 8]
          side: [24, 32, 48, 64, 96]
          snr: [0.125, 0.25, 0.5, 1, 4, 16]
          spikiness: [1, 1.5, 2, 3, 4]
      entries: *full_local
      dense: # smaller, since A has side^2 entries for every measurement
        base: { side: 24, rank: 1, per_column: 32, snr: 0.5 }
        sweeps:
          per_column: [8, 16, 32, 64, 128]
          rank: [1, 2, 3, 4]
          side: [12, 16, 24, 32, 40]
          snr: [0.125, 0.25, 0.5, 1, 4, 16]
          spikiness: [1, 1.5, 2, 3, 4]
  geometry:
    trials: 6
    draws: 8
    base: { side: 16, rank: 2, per_column: 64 }
    sweeps:
      per_column: [16, 64, 256, 1024]
      rank: [1, 2, 4, 8, 16]
      side: [8, 12, 16, 24, 32]
  embedding: { length: 1024, dimensions: [8, 16, 32, 64, 128], trials: 5 }
  sandwich:
    d1: 20
    d2: 40
    rank: 2
    alpha: 2.0
    zeta: 0.05
    counts: [10, 100, 1000]
    noises: [0.25, 1, 4, 16, 64]
    designs: 10
    draws: 20
  counterexample:
    d1: 2
    per_column: 1000
    widths: [100, 1000, 10000, 30000, 100000, 300000, 1000000]
    simulated: 2000
    trials: 8
  testing:
    packings: *packings
    per_column: 4
    noises: [2, 3, 4, 6, 8, 16, 32]
    trials: 1000
  identities: { matrices: 90, programs: 4 }
