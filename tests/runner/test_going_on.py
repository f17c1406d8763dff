"""A block or an experiment that cannot finish does not keep the others from finishing."""

import pytest

import cvdist
from cvdist import RunError
from cvdist.runner import computing
from tests.runner.test_user_models import FIT, model  # noqa: F401
from tests.support import study

pytestmark = pytest.mark.usefixtures("quick_trials")


def with_another(asked):
    asked["experiments"]["other"] = study(block_size=25)["experiments"]["e"]
    return asked


@pytest.mark.parametrize(
    ("error", "said"), [(MemoryError, "use fewer workers"), (KeyError("odd"), "KeyError: 'odd'")]
)
def test_one_block_is_named_and_all_others_finish(run, store, monkeypatch, error, said):
    def accumulate(sums, series, outcomes, first, real=computing.accumulate):
        if (series.experiment, first) == ("e", 20):
            raise error
        real(sums, series, outcomes, first)

    asked = with_another(study(block_size=20))
    with monkeypatch.context() as patch:
        patch.setattr(computing, "accumulate", accumulate)
        with pytest.raises(RunError, match=f"(?s)e, n = 8, replications 20 to 39.*{said}"):
            run(asked, store)
    status = cvdist.status(store)
    assert (status.blocks_done, status.blocks_total) == (8, 9)
    assert run(asked, store).complete


def test_a_model_that_breaks_stops_only_its_own_experiment(run, model, store):  # noqa: F811
    reference = model(FIT, f"        if os.path.exists({str(store)!r}): 1 / 0\n{FIT}")
    with pytest.raises(RunError, match=r"(?s)worked before.*ZeroDivisionError"):
        run(with_another(study(model=reference, gamma=0.5, block_size=20)), store)
    counts = cvdist.status(store).experiments
    assert (counts["e"].blocks_done, counts["other"].complete) == (0, True)
