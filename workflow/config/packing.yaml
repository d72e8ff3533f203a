# Lemma 7.1. Each case has B = rank / gamma^2 free rows and ceil(exp(B max(d1, d2) / 16)) members.
quick:
  alpha: 2.0
  cases:
    tall: { d1: 16, d2: 7, rank: 2, free_rows: 5 }
    square: { d1: 20, d2: 20, rank: 3, free_rows: 4 }
    wide: { d1: 5, d2: 55, rank: 2, free_rows: 2 }
full:
  alpha: 2.0
  cases:
    tall: { d1: 40, d2: 7, rank: 2, free_rows: 3 }
    square: { d1: 21, d2: 21, rank: 3, free_rows: 7 }
    wide: { d1: 5, d2: 55, rank: 2, free_rows: 2 }
