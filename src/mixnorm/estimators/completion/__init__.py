"""Recovery of a table from some of its entries."""

from mixnorm.estimators.completion.fill import fill_entries, fill_rows
from mixnorm.estimators.completion.search import recover_entries

__all__ = ["fill_entries", "fill_rows", "recover_entries"]
