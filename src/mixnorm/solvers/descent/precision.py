"""Steps on large real problems use single precision, which halves their time. Checks never do."""

import math

import numpy as np

from mixnorm.core.arrays import Array
from mixnorm.measurements import SketchBlock
from mixnorm.solvers.descent import constants as c
from mixnorm.solvers.program import Program


def suits_single(program: Program, measurement_energy: float) -> bool:
    """`measurement_energy` is about the squared norm of one measurement's A_k."""
    data, sizes = program.data, (program.radius, measurement_energy**0.5)
    is_in_range = all(1 / c.SINGLE_RANGE < size < c.SINGLE_RANGE for size in sizes)
    # A step's work grows with the cells of M, and with all of A if each measurement is dense.
    cells = math.prod(data.shape) if data.columnwise or data.entrywise else data.design_size
    return is_in_range and cells >= c.SINGLE_CELLS and not data.is_complex


def single_copy(block: SketchBlock, A: Array) -> Array:
    """The block's array A in single precision. It is kept unless the whole copy would be large."""
    copy: Array = block.scratch.get("single", A).astype(np.float32, copy=False)
    if copy is not A and block.total * copy[0].nbytes <= c.SINGLE_BYTES:
        block.scratch["single"] = copy
    return copy
