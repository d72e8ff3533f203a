"""The generalized Dantzig selector and penalised least squares, for any spectral norm."""
