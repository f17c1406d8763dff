"""Under `until`, the workers are kept busy across the looks."""

from cvdist.runner.checkpoints import Checkpoints, most_at_once
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests import support
from tests.support import run_block


def test_a_finished_look_is_judged_once_the_backlog_runs_low(store, monkeypatch):
    monkeypatch.setattr("cvdist.runner.checkpoints._REVIEW_SECONDS", 10_000)
    keys = {"gamma": 0.5, "schemes": "holdout", "replications": 64_000, "block_size": 500}
    work = find_work(load_study(support.study(until={"statistic": "mse", "se": 0.01}, **keys)), store)
    assert (len(work.blocks), most_at_once(work)) == (2, 64)
    with lease(store) as writer:
        commit(work, writer)
        checkpoints, (first, second) = Checkpoints(work, writer), work.blocks
        checkpoints.note(first, run_block(first, writer))
        assert checkpoints.if_due(is_running_low=True).further == []
        checkpoints.note(second, run_block(second, writer))
        assert checkpoints.if_due(is_running_low=False).further == []
        further = checkpoints.if_due(is_running_low=True).further
    assert [block.replications for block in further] == [range(1000, 1500), range(1500, 2000)]
