"""The estimator's error against its predicted rate, under the three measurement models."""
