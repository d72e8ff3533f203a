"""Matrix norms: the factorisation norms of Lee et al. and the spectral norms."""
