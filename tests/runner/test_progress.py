"""The time that is left, on a scripted clock."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cvdist.runner import progress
from cvdist.runner.bundle import Bundle
from cvdist.runner.work import find_work
from cvdist.study.load import load_study
from tests.support import study


@pytest.mark.usefixtures("quick_trials")
def test_the_start_of_a_run_does_not_inflate_the_time_left(monkeypatch, capsys):
    """The workers take 8 s to start, the first blocks are tiny, and one worker compiles for 3 s more."""
    (block,) = find_work(load_study(study(replications=1000, block_size=1000)), None).blocks
    block = replace(block, series=replace(block.series, replications=100_000))
    tiny = replace(block, share=0.002)
    script = [(8, tiny), (3, tiny), *[(0.01, tiny)] * 8, *[(0.5, block)] * 60]
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    end = sum(seconds for seconds, _ in script)
    shown = progress.Progress([replace(each, index=at) for at, (_, each) in enumerate(script)], shown=True)
    ratios = []
    for seconds, each in script[:-10]:
        clock.now += seconds
        shown.advance(Bundle((each,)))
        for hours, minutes, rest in re.findall(r"(\d+):(\d+):(\d+) left", capsys.readouterr().err):
            ratios.append((3600 * int(hours) + 60 * int(minutes) + int(rest)) / (end - clock.now))
    assert len(ratios) > 40
    assert 0.8 < min(ratios) < max(ratios) < 1.25
