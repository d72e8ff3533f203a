size: full
seed: 0
comparison:
  phase:
    side: 30
    ranks: [1, 2, 3, 4, 5, 6]
    per_column: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24]
    trials: 4
  models:
    common:
      shape: [40, 100]
      rank: 3
      per_column: 14
      snr_db: 30
      radius_fractions: [1, 0.9, 0.7]
      trials: 5
    sweeps:
      noise:
        levels: [0.01, 0.03, 0.1, 0.3, 1]
      measurements:
        levels: [3, 4, 6, 9, 14]
      tail:
        levels: [0.01, 0.03, 0.1, 0.3, 1]
      condition:
        levels: [1, 3, 10, 30, 100]
      hidden_column:
        levels: [0.01, 0.03, 0.1, 0.3, 1]
      spikiness:
        levels: [1, 1.5, 2, 3, 4]
completion:
  tables: [wine, breast_cancer, diabetes, digits]
  hidden: [0.1, 0.2, 0.4, 0.6]
  trials: 4
  matrix: null
  read: {}
guarantees:
  rates:
    trials: 12
    models:
      sketch:
        base: {side: 48, rank: 2, per_column: 64, snr: 0.5}
        sweeps:
          per_column: [16, 32, 64, 128, 256]
          rank: [1, 2, 4, 8]
          side: [24, 32, 48, 64, 96]
          snr: [0.125, 0.25, 0.5, 1, 4, 16]
          spikiness: [1, 1.5, 2, 3, 4]
      entries:
        base: {side: 48, rank: 2, per_column: 64, snr: 0.5}
        sweeps:
          per_column: [16, 32, 64, 128, 256]
          rank: [1, 2, 4, 8]
          side: [24, 32, 48, 64, 96]
          snr: [0.125, 0.25, 0.5, 1, 4, 16]
          spikiness: [1, 1.5, 2, 3, 4]
      dense:
        base: {side: 24, rank: 1, per_column: 32, snr: 0.5}
        sweeps:
          per_column: [8, 16, 32, 64, 128]
          rank: [1, 2, 3, 4]
          side: [12, 16, 24, 32, 40]
          snr: [0.125, 0.25, 0.5, 1, 4, 16]
          spikiness: [1, 1.5, 2, 3, 4]
  geometry:
    trials: 6
    draws: 8
    base: {side: 16, rank: 2, per_column: 64}
    sweeps:
      per_column: [16, 64, 256, 1024]
      rank: [1, 2, 4, 8, 16]
      side: [8, 12, 16, 24, 32]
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
    designs: 10
    draws: 20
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
    trials: 1000
  identities: {matrices: 90, programs: 4}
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
    shape: [20, 30]
    ranks: [1, 2, 4, 8]
    conditions: [1, 2, 5]
    draws: 400
  bound:
    shape: [10, 12]
    rank: 2
    counts: [100, 180, 480, 1920, 7680]
    noise: 0.1
    trials: 6
  curvature:
    shape: [10, 12]
    rank: 1
    counts: [1000, 2000, 4000, 8000, 16000, 32000]
    trials: 15
  noise:
    shape: [20, 30]
    counts: [50, 200, 800, 3200]
    noises: [0.1, 1, 10]
    trials: 10
  rate:
    cases:
    - [16, 20, 2]
    - [10, 10, 1]
    - [10, 40, 1]
    - [20, 20, 4]
    - [30, 30, 3]
    oversampling: [8, 16, 32, 64]
    noises: [0.1, 0.003, 0.01, 0.03, 0.3]
    trials: 15
  spectra: {side: 20, count: 280, noise: 0.1, trials: 15}
  transition:
    ranks:
      30x30: [1, 3, 6, 9, 15]
      20x40: [1, 2, 4, 5, 10]
    offsets: [-0.06, -0.04, -0.02, 0, 0.02, 0.04, 0.06]
    trials: 12
sketching:
  measurements:
    side: 60
    ranks: [1, 3, 6]
    per_column: [3, 5, 8, 12, 18, 27, 40, 80]
    snr_db: [20]
    trials: 10
  snr:
    side: 60
    ranks: [3]
    per_column: [12, 20, 40]
    snr_db: [-10, 0, 10, 20, 30, 40, 60]
    trials: 10
  race:
    instance: {side: 100, rank: 3, per_column: 25, snr_db: 20, radius_fraction: 0.9}
    solve: {tol: 0.001, max_time: 100}
    printed:
      rhos: [0.1, 1, 10]
      iterations: 200
