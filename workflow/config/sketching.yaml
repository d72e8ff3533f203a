# The paper's estimator on random matrices, and the race of its solvers. SNRs are in decibels.
quick:
  measurements: { side: 30, ranks: [1, 3], per_column: [3, 5, 8, 12, 20, 40], snr_db: [20], trials: 3 }
  snr: { side: 30, ranks: [2], per_column: [8, 20], snr_db: [-10, 0, 10, 20, 40, 60], trials: 3 }
  race:
    instance: { side: 50, rank: 3, per_column: 15, snr_db: 20, radius_fraction: 0.9 }
    solve: { tol: 1.0e-3, max_time: 60 }
    printed: { rhos: [0.1, 1, 10], iterations: 100 }
full:
  measurements:
    { side: 60, ranks: [1, 3, 6], per_column: [3, 5, 8, 12, 18, 27, 40, 80], snr_db: [20], trials: 5 }
  snr:
    side: 60
    ranks: [3]
    per_column: [12, 20, 40]
    snr_db: [-10, 0, 10, 20, 30, 40, 60]
    trials: 4
  race:
    instance: { side: 100, rank: 3, per_column: 25, snr_db: 20, radius_fraction: 0.9 }
    solve: { tol: 1.0e-3, max_time: 100 }
    printed: { rhos: [0.1, 1, 10], iterations: 200 }
