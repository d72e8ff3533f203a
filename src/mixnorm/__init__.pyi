# The public names. Type checkers read this file, and so does `__init__.py`.
from . import baselines as baselines
from . import kernels as kernels
from . import theory as theory
from .measurements import ColumnSketch as ColumnSketch
from .measurements import DenseMeasurements as DenseMeasurements
from .measurements import Entries as Entries
from .measurements import load_sketch as load_sketch
from .measurements import merge as merge
from .measurements import sketch as sketch
from .measurements.fourier import FourierSketch as FourierSketch
from .norms.factored import max_norm as max_norm
from .norms.factored import mixed_norm as mixed_norm
from .norms.spectral import OWL as OWL
from .norms.spectral import Frobenius as Frobenius
from .norms.spectral import KSupport as KSupport
from .norms.spectral import KyFan as KyFan
from .norms.spectral import Nuclear as Nuclear
from .norms.spectral import Schatten as Schatten
from .norms.spectral import SpectralNorm as SpectralNorm
from .recovery.recover import recover as recover
from .recovery.result import Recovery as Recovery
from .solvers.fit import ConvergenceWarning as ConvergenceWarning
from .solvers.fit import Fit as Fit
from .solvers.fit import Status as Status
from .solvers.selector import dantzig as dantzig
from .solvers.selector import penalised as penalised
from .solvers.solve import solve as solve
from .tables.completion import Completion as Completion
from .tables.completion import complete as complete
from .tables.imputer import LowRankImputer as LowRankImputer

__version__: str
