"""The policy alone, with scripted deaths. test_user_models.py has a worker that really dies."""

from types import SimpleNamespace

from cvdist.runner.backlog import Backlog


def work_through(count, kills):
    """One worker with a window of two: a killer takes the block behind it down too."""
    backlog = Backlog(
        [
            SimpleNamespace(place=each, experiment="e", index=i, replay_arguments="")
            for i in range(count)
            for each in ("bad", "good")
        ]
    )
    running, finished, deaths = [], [], 0
    while backlog or running:
        while len(running) < 2 and (block := backlog.take(not running)):
            running.append(block)
        if running and kills(running[0]):
            deaths += 1
            while running:
                backlog.died(running.pop(0))
        elif running:
            finished.append(running.pop(0))
            backlog.finished(finished[-1])
    return backlog, finished, deaths


def test_only_the_killer_is_given_up():
    backlog, finished, deaths = work_through(50, lambda block: (block.place, block.index) == ("bad", 7))
    assert (len(finished), deaths) == (99, 3)
    assert [(block.place, block.index) for block in backlog.killers] == [("bad", 7)]


def test_a_series_of_killers_is_given_up_early_and_its_neighbours_finish():
    backlog, finished, deaths = work_through(500, lambda block: block.place == "bad")
    assert sorted(block.index for block in finished) == list(range(500))
    assert deaths <= 12
    assert "497 more of the same cells were not tried" in backlog.report("cvdist replay")
