"""What was observed: y = A(M) + noise, for three kinds of linear map A."""

from mixnorm.measurements.base import Measurements
from mixnorm.measurements.column_sketch import ColumnSketch, SketchBlock
from mixnorm.measurements.dense import DenseMeasurements
from mixnorm.measurements.entries import Entries, product_entries
from mixnorm.measurements.sketching import load_sketch, merge, sketch

__all__ = [
    "ColumnSketch",
    "DenseMeasurements",
    "Entries",
    "Measurements",
    "SketchBlock",
    "load_sketch",
    "merge",
    "product_entries",
    "sketch",
]
