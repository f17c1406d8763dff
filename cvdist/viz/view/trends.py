"""How the best γ moves along N or a swept parameter, in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.rows import coordinates, is_labels, is_loo, levels
from cvdist.viz.plots.slices import Slice, take


def trends(summary: Summary, statistic: str, experiment: str, at: Mapping[str, Any]) -> list[str]:
    """How each scheme's best γ moves along each numeric dimension of `at`, with the others held."""
    found = []
    for key in (key for key, each in at.items() if not is_labels([each])):
        held = {other: each for other, each in at.items() if other != key}
        cells = take(summary, statistic, experiment, held, ["gamma"])
        cells = cells.only(cells.at["gamma"].notna())
        along = levels(cells.at[key])
        moves: dict[str, list[str]] = {}
        for place, index in cells.groups(["scheme"]):
            if move := _move(key, along, cells, index):
                moves.setdefault(move, []).append(words.value("scheme", place["scheme"]))
        if moves:
            span = f"from {words.value(key, along[0])} to {words.value(key, along[-1])}"
            told = ". That of ".join(f"{' and '.join(schemes)} {move}" for move, schemes in moves.items())
            start = f"At {words.place(held)}, as" if held else "As"
            found.append(f"{start} {words.symbol(key)} goes {span}, the best γ of {told}.")
    return found


def _move(key: str, steps: list[Any], cells: Slice, index: pd.Index) -> str | None:
    """Nothing is said unless each step has an optimum, and no movement is claimed within the ties."""
    along, rows = cells.at[key][index], cells.rows.loc[index]
    best = rows.loc[along[rows["best"]].sort_values().index]
    if len(best) < max(len(steps), 2) or len(rows) == len(best):
        return None
    if not _all_tried(key, cells.summary, best.index):
        return f"cannot be followed, because the ratios that were tried change with {words.symbol(key)}"
    gamma, tied = best["gamma_effective"], rows["gamma_effective"][rows["tied"]].groupby(along)
    if np.allclose(gamma * best["n"], 1):
        return "is always 1/N"
    if gamma.nunique() == 1:
        return f"stays at {words.value('gamma', gamma.iloc[0])}"
    if tied.min().max() <= tied.max().min():
        return "does not move beyond the noise"
    if (asked := cells.summary.table["gamma"][best.index]).nunique() == 1:  # only its rounding moves
        return f"stays at {words.value('gamma', asked.iloc[0])}"
    ends = along[best.index[[0, -1]]]
    low, high = tied.min()[ends].min(), tied.max()[ends].max()
    dip, peak = tied.max().idxmin(), tied.min().idxmax()
    turns = [dip] * int(tied.max()[dip] < low) + [peak] * int(tied.min()[peak] > high)
    at = pd.Series(gamma.to_numpy(), along[best.index])
    by_way = [f"{words.value('gamma', at[turn])} at {words.place({key: turn})}" for turn in turns]
    first, last = (words.value("gamma", each) for each in gamma.iloc[[0, -1]])
    return f"goes from {first} to {last}" + (f", by way of {' and '.join(by_way)}" if by_way else "")


def _all_tried(key: str, summary: Summary, best: pd.Index) -> bool:
    """Whether each step's best ratio was also tried at every other step, to the nearest row."""
    at = coordinates(summary)
    optima = at.loc[best]
    for other in at.columns.drop([key, "gamma"]):
        at = at[at[other].isin(optima[other])]
    for _, step in at.groupby(key):
        n, tried = step["n"].iloc[0], step["gamma"].to_numpy()
        wanted = optima["gamma"].to_numpy()[:, None]
        hits = (np.abs(tried - wanted.clip(1 / n, 1 - 1 / n)) * n <= 0.5 + 1e-9) | (tried == wanted)
        if not (hits.any(axis=1) | (is_loo(optima) & is_loo(step).any())).all():
            return False
    return True
