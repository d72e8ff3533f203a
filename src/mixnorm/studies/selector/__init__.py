"""Chen and Banerjee: the geometry of spectral norms, and the error of the Dantzig selector."""
