"""Every worker pays for what it imports, in memory and in waiting."""

import subprocess
import sys

WORKER = """
import sys
import cvdist.models.ar, cvdist.models.location, cvdist.runner.writing
print(*sys.modules)
"""


def test_a_worker_of_the_papers_models_loads_no_large_library_that_it_does_not_use():
    loaded = subprocess.check_output([sys.executable, "-c", WORKER], text=True).split()
    assert "numba" in loaded
    assert not {"pandas", "scipy.optimize", "scipy.stats", "sklearn", "xarray", "holoviews"} & set(loaded)
