"""Under `until`, the workers are kept busy across the looks."""

from cvdist.runner.block import run_block
from cvdist.runner.reviews import Reviews, most_at_once
from cvdist.runner.work import find_work
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests import support


def test_a_finished_look_is_judged_once_the_backlog_runs_low(store, monkeypatch):
    monkeypatch.setattr("cvdist.runner.reviews._REVIEW_SECONDS", 10_000)
    keys = {"gamma": 0.5, "schemes": "holdout", "replications": 64_000, "block_size": 500}
    work = find_work(load_study(support.study(until={"statistic": "mse", "se": 0.01}, **keys)), store)
    assert (len(work.blocks), most_at_once(work)) == (2, 64)
    with lease(store) as writer:
        work.commit(writer)
        reviews, (first, second) = Reviews(work, writer), work.blocks
        reviews.note(first, run_block(first, writer))
        assert reviews.if_due(is_running_low=True) == []
        reviews.note(second, run_block(second, writer))
        assert reviews.if_due(is_running_low=False) == []
        further = reviews.if_due(is_running_low=True)
    assert [block.replications for block in further] == [range(1000, 1500), range(1500, 2000)]
