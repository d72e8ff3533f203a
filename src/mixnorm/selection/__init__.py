"""Choosing between models on held-out measurements: one search, one test, one calibration."""
