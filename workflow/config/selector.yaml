# Chen and Banerjee. Every truth has Frobenius norm 1, so noise 0.1 is 20 dB.
# The keys of `rate` are those of `rates` in guarantees.yaml. Three trials meet each law of the design
# and of the noise once, and nine meet every pair.
quick:
  identities: { shape: [4, 6], trials: 6 }
  geometry: { shape: [20, 30], ranks: [1, 2], conditions: [1, 1.5], draws: 60 }
  bound: { shape: [8, 10], rank: 2, counts: [70, 120, 640], noise: 0.1, trials: 3 }
  curvature: { shape: [8, 10], rank: 1, counts: [1000, 4000, 16000], trials: 4 }
  noise: { side: 12, counts: [50, 200, 800], sides: [6, 12, 24], trials: 9 }
  rate:
    trials: 2
    norms:
      nuclear:
        side: 32
        rank: 1
        noise: 0.05
        fractions: [0.3, 0.5]
        sides: [20, 40]
        per_column: 10
        noises: [0.01, 0.1]
        ranks: []
      k-support:
        side: 36
        rank: 2
        noise: 0.03
        fractions: [0.4, 0.5]
        sides: [32, 40]
        per_column: 16
        noises: [0.01, 0.05]
        ranks: []
  spectra: { side: 14, count: 140, noise: 0.1, trials: 2 }
  transition:
    ranks: { 30x30: [3, 15] }
    offsets: [-0.06, -0.02, 0.02, 0.06] # from the predicted n / (d p)
    trials: 4
full:
  identities: { shape: [5, 7], trials: 40 }
  geometry: { shape: [40, 60], ranks: [1, 2, 4], conditions: [1, 1.5, 5], draws: 100 }
  bound: { shape: [10, 12], rank: 2, counts: [60, 100, 180, 480, 1920], noise: 0.1, trials: 6 }
  curvature: { shape: [10, 12], rank: 1, counts: [1000, 3000, 10000, 32000], trials: 8 }
  noise: { side: 24, counts: [50, 200, 800, 3200], sides: [8, 16, 32, 64], trials: 18 }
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
  spectra: { side: 20, count: 280, noise: 0.1, trials: 4 }
  transition:
    ranks: { 30x30: [1, 3, 6, 15], 20x40: [2, 5, 10] }
    offsets: [-0.06, -0.04, -0.02, 0, 0.02, 0.04, 0.06]
    trials: 8
