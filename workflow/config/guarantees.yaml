# The first paper's claims.
# rates: n is each of `fractions` of the entries, on a tall, a square and a wide matrix of about
# side x side entries. `sides` are run with n = per_column * side, and the other `noises` and `ranks`
# at the largest fraction. Noise is in units of alpha. Three trials meet each of its laws once.
# The full size is set by the sweep of `sides`, the weakest: errors scatter by 3 to 5% between designs,
# so six trials over a range of about 3 give the slope to within 0.05, against an allowance of 0.15.
# geometry: each sweep varies one key of `base`, on side x side matrices.
quick:
  rates:
    trials: 3
    models:
      sketch: &quick_local
        side: 48
        rank: 1
        noise: 0.5
        fractions: [0.2, 0.5]
        sides: [32, 96]
        per_column: 8
        noises: [0.2, 1]
        ranks: []
      entries: *quick_local
      dense: { <<: *quick_local, side: 36, sides: [24, 48] }
  geometry:
    trials: 3
    draws: 3
    base: { side: 10, rank: 1, per_column: 32 }
    sweeps: { per_column: [16, 64, 256], rank: [1, 2, 4, 10] }
    sides: { sketch: [8, 12, 16], entries: [8, 16, 32], dense: [8, 12, 16] }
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
    trials: 6
    models:
      sketch: &full_local
        side: 96
        rank: 2
        noise: 0.5
        fractions: [0.18, 0.3, 0.5]
        sides: [112, 336]
        per_column: 14
        noises: [0.2, 1.5]
        ranks: [4]
      entries: *full_local
      dense: # smaller, since A has side^2 entries for every measurement
        side: 56
        rank: 1
        noise: 0.5
        fractions: [0.16, 0.28, 0.5]
        sides: [56, 144]
        per_column: 6
        noises: [0.2, 1.5]
        ranks: [2]
  geometry:
    trials: 5
    draws: 5
    base: { side: 16, rank: 2, per_column: 64 }
    sweeps: { per_column: [16, 64, 256, 1024], rank: [1, 2, 4, 8, 16] }
    sides: { sketch: [16, 28, 48], entries: [16, 32, 64], dense: [16, 24, 36] }
  embedding: { length: 1024, dimensions: [8, 16, 32, 64, 128], trials: 5 }
  sandwich:
    d1: 20
    d2: 40
    rank: 2
    alpha: 2.0
    zeta: 0.05
    counts: [10, 100, 1000]
    noises: [0.25, 1, 4, 16, 64]
    designs: 4
    draws: 10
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
    trials: 400
  identities: { matrices: 60, programs: 4 }
