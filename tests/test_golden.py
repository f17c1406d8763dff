"""Every source, path and kind of scheme gives the values that the last release gave."""

import json
from pathlib import Path

import numpy as np
import pytest

import cvdist

FOLDER = Path(__file__).parent / "fixtures" / "golden"
VALUES = json.loads((FOLDER / "values.json").read_text())
# Their splits' fits now share the rows of a sampled truth, so only a hold-out's `risk` is as it was.
SHARING = ("own", "colours", "henon")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "henon")) for name in VALUES]
)
def test_values_are_those_of_the_last_release(name, store, run, quick_trials):
    run(FOLDER / "study.toml", store, experiment=name)
    cube = cvdist.open(store)[name].to_dataset().compute(scheduler="sync")
    for output, values in VALUES[name].items():
        found = cube[output]
        expected = found.copy(data=np.array(values, float).reshape(found.shape))
        if output == "risk" and name in SHARING:
            found, expected = found.sel(scheme="holdout"), expected.sel(scheme="holdout")
        np.testing.assert_allclose(found, expected, rtol=1e-7, err_msg=output)
