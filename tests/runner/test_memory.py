"""The memory check counts one replication's data."""

import pytest

import cvdist
from cvdist import InputError
from cvdist.runner import sizes
from cvdist.runner.trial import facts
from cvdist.runner.workers import Workers
from tests.runner.test_user_models import model  # noqa: F401
from tests.support import study

GB = 10**9


@pytest.fixture
def data_of(monkeypatch, quick_trials):
    """Makes this a machine of 8 cores and 16 GB, and the model's data as large as a test says."""
    monkeypatch.setattr(sizes, "memory_limit", lambda: 16 * GB)
    monkeypatch.setattr("dask.system.CPU_COUNT", 8)

    def data_of(size, real=facts.described):
        monkeypatch.setattr(facts, "described", lambda *arguments: real(*arguments)._replace(data_bytes=size))

    return data_of


def test_data_that_cannot_fit_are_refused_before_any_work(run, store, data_of):
    data_of(9 * GB)
    with pytest.raises(InputError, match=r"n = 8 take 9\.0 GB.*has 16\.0 GB"):
        run(study(), store)
    assert not store.exists()


@pytest.mark.parametrize(("size", "given", "started"), [(GB, None, 3), (GB, 6, 6), (1000, None, None)])
def test_large_data_get_fewer_workers_by_default(run, store, data_of, monkeypatch, size, given, started):
    counts = []

    def connect(self, *arguments, real=Workers.connect):
        counts.append(self.workers)
        return real(self, *arguments)

    data_of(size)
    monkeypatch.setattr(Workers, "connect", connect)
    run(study(gamma=0.5), store, workers=given)
    assert counts == [started]


def test_the_size_is_that_of_the_largest_n_for_a_source_and_for_a_users_class(data_of, model):  # noqa: F811
    keys = {"n": [10, 10**6], "schemes": "holdout", "gamma": 0.5}
    built_in = {"model": "linear", "params": {"weights": [1.0] * 1000}, "candidates": ["Ridge()"]}
    for own in (built_in, {"model": model("np.empty((n, 0))", "np.zeros((n, 1000))")}):
        with pytest.raises(InputError, match=r"n = 1,000,000 take 8\.0 GB"):
            cvdist.plan(study(**keys | own))
