import gc
import shutil
from pathlib import Path

import pytest

import cvdist
from tests.viz.browsing import Tab, chromium
from tests.viz.wild import MARKUP

LOCATION = {"model": "location", "replications": 2000, "block_size": 1000}
EXPERIMENTS = {
    "assess": LOCATION | {"n": [8, 16, 32], "gamma": "all"},
    "select": LOCATION | {"n": 12, "candidates": ["pruned", "full"], "sweep": {"w0": [0.0, 0.3, 1.0]}},
    "large": LOCATION | {"n": [32, 50], "schemes": ["holdout"], "keep": "summary"},
    "sums only": LOCATION | {"n": 8, "keep": "summary"},
    "one cell": LOCATION | {"n": 8, "gamma": [0.5], "schemes": ["holdout"], "replications": 1},
    "wild": {
        "model": f"{Path(__file__).with_name('wild.py')}:Wild",
        "n": 10,
        "gamma": [0.2, 0.4, 0.6, 0.8],
        "schemes": ["holdout"],
        "replications": 1000,
        "sweep": {"kind": [MARKUP, "outlier", "nan", "huge"]},
    },
}

SMALL = {"model": "location", "n": 12, "replications": 300}
SCHEMES = [
    {"scheme": "holdout", "interval": "rows", "label": MARKUP},
    {"scheme": "kfold", "interval": "corrected", "label": "folds"},
    "apparent",
    {"scheme": "632", "resamples": 10},
]
LEARNERS = {"low": ["pruned"], "medium": ["pruned", "full"], "high": ["full"]}
KINDS = {
    "compare": SMALL | {"gamma": 0.25, "schemes": SCHEMES, "level": 0.9},
    "mixed": SMALL | {"n": [8, 16], "gamma": [0.25, 0.5], "schemes": ["holdout", "apparent"]},
    "learners": SMALL | {"gamma": [0.25, 0.5], "schemes": ["kfold"], "sweep": {"candidates": LEARNERS}},
    "nested": SMALL
    | {"gamma": 0.25, "candidates": ["pruned", "full"], "inner": {"scheme": "holdout", "gamma": [0.25, 0.5]}},
    "intervals": SMALL | {"gamma": [0.25, 0.5], "schemes": [{"scheme": "kfold", "interval": "rows"}]},
    "two": SMALL | {"gamma": 0.25, "candidates": ["pruned", "full"], "schemes": ["kfold", "apparent"]},
    "one scheme": SMALL | {"n": [8, 16, 32], "gamma": 0.25, "schemes": ["kfold"]},
    "until": SMALL | {"gamma": [0.25, 0.5], "replications": 1000, "until": {"statistic": "bias", "se": 1e-4}},
    "recorded": SMALL
    | {"model": f"{Path(__file__).with_name('wild.py')}:Recording", "gamma": [0.25, 0.5], "replications": 30},
}


@pytest.fixture(scope="session")
def kinds_cube(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("kinds") / "kinds.zarr"
    run({"seed": 3, "experiments": KINDS}, path)
    return path


@pytest.fixture(scope="session")
def kinds(kinds_cube):
    return cvdist.summarize(kinds_cube)


@pytest.fixture(scope="session")
def cube(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("viz") / "my <b>cube.zarr"
    run({"seed": 5, "experiments": EXPERIMENTS}, path)
    return path


@pytest.fixture(scope="session")
def summary(cube):
    return cvdist.summarize(cube)


@pytest.fixture(scope="module")
def url(cube):
    with cvdist.explore(cube, port=0) as explorer:
        yield explorer.url


@pytest.fixture
def unfinished(cube, store):
    """Makes a copy that lacks the done marks that match a pattern."""

    def copy(pattern):
        shutil.copytree(cube, store)
        for mark in store.glob(f"_ledger/blocks/*/{pattern}"):
            mark.unlink()
        return store

    return copy


@pytest.fixture(scope="module")
def browser():
    gc.collect()  # what a closed Dask cluster left behind may log when collected, and `tab` would hear it
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, caplog):
    """Every test also shows that neither side complains, and that nothing is asked of another machine."""
    tab = Tab(browser)
    yield tab
    tab.page.context.close()
    assert tab.complaints == []
    logged = caplog.get_records("call")
    assert [r.getMessage() for r in logged if r.levelno >= 30 and not r.name.startswith("distributed")] == []
