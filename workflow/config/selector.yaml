# Chen and Banerjee. Every truth has Frobenius norm 1, so noise 0.1 is 20 dB.
quick:
  identities: { shape: [4, 6], trials: 6 }
  geometry: { shape: [20, 30], ranks: [1, 2, 4], conditions: [1, 2], draws: 100 }
  bound: { shape: [8, 10], rank: 2, counts: [70, 120, 320, 1280], noise: 0.1, trials: 2 }
  curvature: { shape: [8, 10], rank: 1, counts: [1000, 4000, 16000], trials: 6 }
  noise: { shape: [10, 15], counts: [50, 200, 800], noises: [0.1, 1, 10], trials: 4 }
  rate:
    cases: [[12, 16, 2], [10, 10, 1], [10, 30, 1], [20, 24, 3]] # d, p, rank
    oversampling: [8, 16, 32, 64] # n / (r (d + p))
    noises: [0.1, 0.01, 0.03, 0.3] # the first is used wherever noise is not varied
    trials: 4
  spectra: { side: 20, count: 280, noise: 0.1, trials: 3 }
  transition:
    ranks: { 30x30: [3, 6, 15] }
    offsets: [-0.06, -0.04, -0.02, 0, 0.02, 0.04, 0.06] # from the predicted n / (d p)
    trials: 4
full:
  identities: { shape: [5, 7], trials: 40 }
  geometry: { shape: [20, 30], ranks: [1, 2, 4, 8], conditions: [1, 2, 5], draws: 400 }
  bound: { shape: [10, 12], rank: 2, counts: [100, 180, 480, 1920, 7680], noise: 0.1, trials: 6 }
  curvature: { shape: [10, 12], rank: 1, counts: [1000, 2000, 4000, 8000, 16000, 32000], trials: 15 }
  noise: { shape: [20, 30], counts: [50, 200, 800, 3200], noises: [0.1, 1, 10], trials: 10 }
  rate:
    cases: [[16, 20, 2], [10, 10, 1], [10, 40, 1], [20, 20, 4], [30, 30, 3]]
    oversampling: [8, 16, 32, 64]
    noises: [0.1, 0.003, 0.01, 0.03, 0.3]
    trials: 15
  spectra: { side: 20, count: 280, noise: 0.1, trials: 15 }
  transition:
    ranks: { 30x30: [1, 3, 6, 9, 15], 20x40: [1, 2, 4, 5, 10] }
    offsets: [-0.06, -0.04, -0.02, 0, 0.02, 0.04, 0.06]
    trials: 12
