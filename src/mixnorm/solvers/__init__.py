"""Algorithms. Each returns a `Fit` whose gap comes from our own certificate."""
