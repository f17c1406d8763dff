"""What the server of `tests.forking` loads, once for all its children."""

import numpy.random  # noqa: F401
import sklearn.linear_model
import sklearn.pipeline  # noqa: F401
from numba.core.registry import cpu_target

import cvdist.runner.trial  # noqa: F401

cpu_target.target_context.refresh()  # numba does this before it loads its first kernel
