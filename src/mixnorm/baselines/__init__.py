"""The estimators that the mixed norm is compared with, for column sketches."""

from mixnorm.baselines.alternating import altgdmin, altmin
from mixnorm.baselines.altgdmin_mri import altgdmin_mri
from mixnorm.baselines.estimate import Estimate
from mixnorm.baselines.least_squares import column_least_squares, mean_column

__all__ = ["Estimate", "altgdmin", "altgdmin_mri", "altmin", "column_least_squares", "mean_column"]
