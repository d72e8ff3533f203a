"""The maps A_j that measure the columns of a matrix. A new kind is one file."""

from mixnorm.operators.base import ColumnOperator, OperatorSource

__all__ = ["ColumnOperator", "OperatorSource"]
