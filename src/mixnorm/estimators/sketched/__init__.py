"""Recovery from column sketches, by empirical-Bayes shrinkage in a factor model."""

from mixnorm.estimators.sketched.plan import fill_sketch, recover_sketch

__all__ = ["fill_sketch", "recover_sketch"]
