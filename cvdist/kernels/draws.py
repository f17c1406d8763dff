"""NumPy's own draws, about twice as fast."""

import numpy as np

from cvdist.kernels.jit import kernel


@kernel
def normal_rows(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Return `rng.standard_normal((rows, columns))`, and leave the generator as that would."""
    return rng.standard_normal(rows * columns).reshape(rows, columns)
