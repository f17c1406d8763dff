"""Whether intervals and tests keep their level, in words. All is plain text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cvdist.statistics.verdict import side_of
from cvdist.viz.plots.cells import numbers
from cvdist.viz.plots.slices import Slice
from cvdist.viz.view.answers import Answer, at_point, cautions, name_of, no_answer, some_of, usable

_NULL_ERRORS = 3  # a true difference within so many standard errors of 0 is taken for none


def coverage(cells: Slice, keys: Sequence[str]) -> Answer:
    """Say which intervals keep their level."""
    judged = usable(cells).dropna(subset="se")
    if judged.empty:
        return no_answer(cells, keys)
    level = judged["level"].iloc[0]
    side = _sides(judged)
    groups = {
        "Too low": judged[side < 0],
        "Within two standard errors of the level": judged[side == 0],
        "Higher than needed": judged[side > 0],
    }
    evidence = _listed(cells, keys, groups)
    short = (side < 0).sum()
    if not short:
        headline = at_point(cells, keys, f"no coverage is seen to be below the level {level:.4g}")
        return Answer("good", "Level kept", headline, evidence, cautions(cells))
    count = f" for {short} of {len(judged)} intervals" if len(judged) > 1 else ""
    headline = at_point(cells, keys, f"coverage is below the level {level:.4g}{count}")
    return Answer("warning", "Falls short", headline, evidence, cautions(cells))


def rejections(cells: Slice, keys: Sequence[str]) -> Answer:
    """Hold each test against its level where its splits' models do not differ, and else give its power."""
    judged = usable(cells).dropna(subset="se")
    if judged.empty:
        return no_answer(cells, keys)
    truth = numbers(cells.summary, "risk").loc[judged.index]
    is_null = (truth["value"].abs() <= _NULL_ERRORS * truth["se"]).to_numpy()
    is_high = is_null & (_sides(judged) > 0)
    groups = {
        "Too many false alarms": judged[is_high],
        "Not measurably more false alarms than the level allows": judged[is_null & ~is_high],
        "Power, where the learners differ": judged[~is_null].sort_values("value", ascending=False),
    }
    evidence = _listed(cells, keys, groups)
    nominal = f"{100 * judged['ideal'].iloc[0]:.4g}%"
    if not is_null.any():
        headline = at_point(cells, keys, "the learners differ, so a rejection rate is the test's power")
        evidence.append("That says nothing of its false alarms, so no test is ranked.")
        return Answer("plain", "Power", headline, evidence, cautions(cells))
    evidence.append(
        "A false alarm is a rejection where the true difference is 0 within three standard errors."
    )
    if not is_high.any():
        headline = at_point(cells, keys, f"no rate of false alarms is seen to be above {nominal}")
        return Answer("good", "Level kept", headline, evidence, cautions(cells))
    count = f" for {is_high.sum()} of {is_null.sum()} tests" if is_null.sum() > 1 else ""
    headline = at_point(cells, keys, f"false alarms are above {nominal}{count}")
    return Answer("warning", "Too many false alarms", headline, evidence, cautions(cells))


def _sides(rows: pd.DataFrame) -> np.ndarray:
    return side_of(rows["value"].to_numpy(), rows["se"].to_numpy(), rows["ideal"].to_numpy())


def _listed(cells: Slice, keys: Sequence[str], groups: dict[str, pd.DataFrame]) -> list[str]:
    """Give a sentence for each group of cells that has any, with their shares."""
    found = []
    for text, rows in groups.items():
        named = [f"{rows['value'][row]:.1%} for {name_of(cells, row, keys)}" for row in rows.index]
        if named:
            found.append(f"{text}: {some_of(named)}.")
    return found
