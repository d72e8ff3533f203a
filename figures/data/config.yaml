size: full
seed: 0
estimators: []
comparison:
  phase:
    side: 30
    ranks: [1, 2, 3, 4]
    per_column: [3, 6, 9, 12, 15, 18]
    trials: 3
  models:
    common:
      shape: [40, 100]
      rank: 3
      per_column: 14
      snr_db: 30
      radius_fractions: [1, 0.9, 0.7]
      trials: 6
    sweeps:
      noise:
        levels: [0.01, 0.1, 0.3, 1]
      measurements:
        levels: [4, 6, 9, 14]
      tail:
        levels: [0.01, 0.1, 0.3, 1]
      condition:
        levels: [1, 10, 100]
      hidden_column:
        levels: [0.01, 0.1, 1]
      spikiness:
        levels: [1, 2, 3, 4]
completion:
  tables: [wine, breast_cancer, diabetes, digits]
  hidden: [0.2, 0.5]
  trials: 2
  matrix: null
  read: {}
guarantees:
  rates:
    trials: 6
    models:
      sketch:
        side: 96
        rank: 2
        noise: 0.5
        fractions: [0.18, 0.3, 0.5]
        sides: [112, 336]
        per_column: 14
        noises: [0.2, 1.5]
        ranks: [4]
      entries:
        side: 96
        rank: 2
        noise: 0.5
        fractions: [0.18, 0.3, 0.5]
        sides: [112, 336]
        per_column: 14
        noises: [0.2, 1.5]
        ranks: [4]
      dense:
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
    base: {side: 16, rank: 2, per_column: 64}
    sweeps:
      per_column: [16, 64, 256, 1024]
      rank: [1, 2, 4, 8, 16]
    sides:
      sketch: [16, 28, 48]
      entries: [16, 32, 64]
      dense: [16, 24, 36]
  embedding:
    length: 1024
    dimensions: [8, 16, 32, 64, 128]
    trials: 5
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
    packings:
    - {d1: 6, d2: 16, rank: 3}
    - {d1: 5, d2: 55, rank: 2}
    per_column: 4
    noises: [2, 3, 4, 6, 8, 16, 32]
    trials: 400
  identities: {matrices: 60, programs: 4}
instruments:
  mri: {side: 96, frames: 30, lines: 10, coils: 4, snr_db: 40}
  video: {side: 64, frames: 128, share: 0.08, snr_db: 40}
  mixed:
    radii: [1.0, 1.1]
    tol: 0.01
packing:
  alpha: 2.0
  cases:
    tall: {d1: 40, d2: 7, rank: 2, free_rows: 3}
    square: {d1: 21, d2: 21, rank: 3, free_rows: 7}
    wide: {d1: 5, d2: 55, rank: 2, free_rows: 2}
pines:
  sketch: {side: 145, per_column: 20}
  mixed:
    radii: [1.1, 1.2, 1.3, 1.4]
    pixels: 2000
    tol: 0.01
selector:
  identities:
    shape: [5, 7]
    trials: 40
  geometry:
    shape: [40, 60]
    ranks: [1, 2, 4]
    conditions: [1, 1.5, 5]
    draws: 100
  bound:
    shape: [10, 12]
    rank: 2
    counts: [60, 100, 180, 480, 1920]
    noise: 0.1
    trials: 6
  curvature:
    shape: [10, 12]
    rank: 1
    counts: [1000, 3000, 10000, 32000]
    trials: 8
  noise:
    side: 24
    counts: [50, 200, 800, 3200]
    sides: [8, 16, 32, 64]
    trials: 18
  rate:
    trials: 6
    norms:
      nuclear:
        side: 48
        rank: 1
        noise: 0.05
        fractions: [0.2, 0.3, 0.5]
        sides: [24, 40, 64]
        per_column: 10
        noises: [0.003, 0.1]
        ranks: [2]
      k-support:
        side: 52
        rank: 2
        noise: 0.05
        fractions: [0.33, 0.5]
        sides: [40, 96]
        per_column: 20
        noises: [0.005, 0.1]
        ranks: []
  spectra: {side: 20, count: 280, noise: 0.1, trials: 4}
  transition:
    ranks:
      30x30: [1, 3, 6, 15]
      20x40: [2, 5, 10]
    offsets: [-0.06, -0.04, -0.02, 0, 0.02, 0.04, 0.06]
    trials: 8
sketching:
  measurements:
    side: 60
    ranks: [1, 3, 6]
    per_column: [3, 5, 8, 12, 18, 27, 40, 80]
    snr_db: [20]
    trials: 5
  snr:
    side: 60
    ranks: [3]
    per_column: [12, 20, 40]
    snr_db: [-10, 0, 10, 20, 30, 40, 60]
    trials: 4
  race:
    instance: {side: 100, rank: 3, per_column: 25, snr_db: 20, radius_fraction: 0.9}
    solve: {tol: 0.001, max_time: 100}
    printed:
      rhos: [0.1, 1, 10]
      iterations: 200
