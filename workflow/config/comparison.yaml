# The mixed norm against its rivals. `phase` is noiseless; `models` is section 1.3 of the paper.
quick:
  phase: { side: 20, ranks: [1, 2, 3, 4], per_column: [2, 4, 7, 10, 13, 16], trials: 2 }
  models:
    common: { shape: [24, 48], rank: 3, per_column: 12, snr_db: 30, trials: 3 }
    sweeps:
      tail: { levels: [0.01, 0.1, 0.5] }
      condition: { levels: [1, 10, 100] }
      hidden_column: { levels: [0.01, 0.1, 1] }
      spikiness: { levels: [1, 2, 3] }
full:
  phase:
    { side: 32, ranks: [1, 2, 3, 4, 5, 6], per_column: [2, 4, 6, 9, 12, 15, 18, 22, 26], trials: 6 }
  models:
    common: { shape: [40, 100], rank: 3, per_column: 14, snr_db: 30, trials: 10 }
    sweeps:
      tail: { levels: [0.01, 0.03, 0.1, 0.3, 0.5, 1] }
      condition: { levels: [1, 3, 10, 30, 100] }
      hidden_column: { levels: [0.001, 0.01, 0.1, 0.3, 1] }
      spikiness: { levels: [1, 1.25, 1.5, 2, 3, 4] }
