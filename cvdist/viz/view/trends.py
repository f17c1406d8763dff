"""How the best γ moves along n or a swept parameter, in words."""

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.statistics.summary import Summary
from cvdist.viz import labels
from cvdist.viz.plots.cells import coordinates, is_labels, is_loo, levels
from cvdist.viz.plots.slices import Place, Slice, take

_JUMP = 0.2  # the least change of γ in one step that is called a jump
_FEWEST_STEPS = 5  # with fewer, a jump cannot be told from a steep slope


def trends(summary: Summary, statistic: str, experiment: str, at: Place) -> list[str]:
    """Say how each scheme's best γ moves along each numeric dimension of `at`, with the others held."""
    found = []
    for key in (key for key, each in at.items() if not is_labels([each])):
        held = {other: each for other, each in at.items() if other != key}
        cells = take(summary, statistic, experiment, held, ["gamma"])
        cells = cells.only(cells.at["gamma"].notna())
        steps = levels(cells.at[key])
        moves: dict[str, list[str]] = {}  # the schemes that make each
        for place, index in cells.groups(["scheme"]):
            move = _move(key, len(steps), cells, index)
            if move:
                moves.setdefault(move, []).append(words.scheme(place["scheme"]))
        if moves:
            span = f"from {labels.value(key, steps[0])} to {labels.value(key, steps[-1])}"
            told = ". That of ".join(f"{words.listing(schemes)} {move}" for move, schemes in moves.items())
            start = f"For {cells.name(held, cells.at.index)}, as" if held else "As"
            found.append(f"{start} {words.dimension(key)} goes {span}, the best γ of {told}.")
    return found


def _move(key: str, steps: int, cells: Slice, index: pd.Index) -> str | None:
    """Describe one scheme's optima, if each step has one. No movement is claimed within the ties."""
    along = cells.at[key][index]
    rows = cells.rows.loc[index]
    best = rows.loc[along[rows["best"]].sort_values().index]
    if len(best) < max(steps, 2) or len(rows) == len(best) or along[best.index].duplicated().any():
        return None
    if not _all_tried(key, cells.summary, best.index):
        return f"cannot be followed, because the ratios that were tried change with {words.dimension(key)}"
    tied = rows["gamma_effective"][rows["tied"]].groupby(along)
    gamma = pd.Series(best["gamma_effective"].to_numpy(), along[best.index])
    path = pd.DataFrame({"best": gamma, "low": tied.min(), "high": tied.max()})  # by step
    if np.allclose(best["gamma_effective"] * best["n"], 1):
        return "is always 1/n"
    if gamma.nunique() == 1:
        return f"stays at {_ratio(gamma.iloc[0])}"
    if path["low"].max() <= path["high"].min():
        return "does not move beyond the noise"
    asked = cells.summary.table["gamma"][best.index]
    if asked.nunique() == 1:  # only its rounding moves
        return f"stays at {_ratio(asked.iloc[0])}"
    text = f"goes from {_ratio(gamma.iloc[0])} to {_ratio(gamma.iloc[-1])}"
    jumps = _jumps(key, path)
    if jumps:
        return f"{text}, and jumps {' and '.join(jumps)}"
    turns = _turns(key, path)
    return f"{text}, by way of {' and '.join(turns)}" if turns else text


def _jumps(key: str, path: pd.DataFrame) -> list[str]:
    """Find where the optimum changes sides, between the nearest steps whose ties are all on one side.

    Steps between those may have their optimum on either side, but none in the middle.
    """
    found = {}
    gamma = path["best"].to_numpy()
    for step in np.flatnonzero(np.abs(np.diff(gamma)) >= _JUMP) if len(path) >= _FEWEST_STEPS else ():
        size = gamma[step + 1] - gamma[step]
        middle = gamma[step] + size / 2
        side = np.sign(size) * np.select([path["low"] > middle, path["high"] < middle], [1, -1], 0)
        before = np.flatnonzero(side[: step + 1])
        after = step + 1 + np.flatnonzero(side[step + 1 :])
        if not (before.size and after.size and side[before[-1]] < 0 < side[after[0]]):
            continue
        first = before[-1]
        last = after[0]
        if (np.abs(gamma[first : last + 1] - middle) >= abs(size) / 4).all():
            where = (
                f"between {labels.place({key: path.index[first]})} and {labels.value(key, path.index[last])}"
            )
            found[first, last] = f"from {_ratio(gamma[first])} to {_ratio(gamma[last])} {where}"
    return list(found.values())


def _turns(key: str, path: pd.DataFrame) -> list[str]:
    """Find a dip or a peak whose ties lie beyond those of both ends."""
    ends = path.iloc[[0, -1]]
    turns = []
    if path["high"].min() < ends["low"].min():
        turns.append(path["high"].idxmin())
    if path["low"].max() > ends["high"].max():
        turns.append(path["low"].idxmax())
    return [f"{_ratio(path['best'][turn])} at {labels.place({key: turn})}" for turn in turns]


def _ratio(gamma: float) -> str:
    return labels.value("gamma", gamma)


def _all_tried(key: str, summary: Summary, best: pd.Index) -> bool:
    """Tell whether each step's best ratio was also tried at every other step, to the nearest row."""
    at = coordinates(summary)
    optima = at.loc[best]
    for other in at.columns.drop([key, "gamma"]):
        at = at[at[other].isin(optima[other])]
    wanted = optima["gamma"].to_numpy()[:, None]
    is_optimum_loo = is_loo(optima).to_numpy()
    for _, step in at.groupby(key):
        n = step["n"].iloc[0]
        tried = step["gamma"].to_numpy()
        hits = (np.abs(tried - wanted.clip(1 / n, 1 - 1 / n)) * n <= 0.5 + 1e-9) | (tried == wanted)
        if not (hits.any(axis=1) | (is_optimum_loo & is_loo(step).any())).all():
            return False
    return True
