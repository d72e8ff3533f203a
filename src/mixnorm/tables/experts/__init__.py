"""Gaussian models of a latent table, each of which gives the law of the holes given the rest."""
