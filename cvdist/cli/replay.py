from pathlib import Path
from typing import TYPE_CHECKING

import cvdist
from cvdist.cli.printing import coordinate, print_table
from cvdist.errors import counted, printable

if TYPE_CHECKING:
    from cvdist.runner.replay import Replay

_SHOWN = 30


def replay(
    store: str,
    /,
    *,
    replication: int,
    experiment: str | None = None,
    scheme: str | None = None,
    n: int | None = None,
    gamma: str | None = None,
    at: list[str] | None = None,
    study: Path | None = None,
) -> int:
    """Recompute one replication here, show its data, splits and scores, and compare with the store.

    A coordinate that has only one value may be left out.

    Parameters
    ----------
    store
        The store.
    replication
        Its number, from 0.
    experiment
        The experiment's name.
    scheme
        The scheme's label, or its name as `cvdist summary` shows it, such as 10-fold.
    n
        The number of rows.
    gamma
        The ratio, such as 0.2, 1/3 or loo.
    at
        A swept value, such as w0=0.2. Repeat it for each swept parameter.
    study
        The study file, where the model needs your code or data.
    """
    point = dict(coordinate(each, "--at") for each in at or [])
    result = cvdist.replay(
        store,
        replication=replication,
        experiment=experiment,
        scheme=scheme,
        n=n,
        gamma=gamma,
        at=point,
        study=study,
    )
    _print_data(result)
    _print_splits(result)
    print(printable(result.traceback or "", lines=True))
    stored = result.stored or {}
    print_table(
        ["", "recomputed", "stored"], [[k, v, stored.get(k, "")] for k, v in result.recomputed.items()]
    )
    verdicts = {
        True: "The store agrees.",
        False: "The store DIFFERS.",
        None: "The store holds no value to compare.",
    }
    print(verdicts[result.matches])
    return 1 if result.matches is False else 0


def _print_data(result: "Replay") -> None:
    if result.X is None or result.y is None:
        return
    X = result.X[:_SHOWN, :6]
    y = result.y.reshape(len(result.y), -1)[:_SHOWN, :6]
    targets = [f"y{j}" for j in range(y.shape[1])] if result.y.ndim > 1 else ["y"]
    print(f"Data: {_some_of(len(result.y), 'row')}, with {_some_of(result.X.shape[1], 'input', 6)}")
    rows = [[i, *(f"{v:.6g}" if isinstance(v, float) else v for v in (*y[i], *X[i]))] for i in range(len(y))]
    print_table(["row", *targets, *(f"x{j}" for j in range(X.shape[1]))], rows)


def _print_splits(result: "Replay") -> None:
    if not result.splits:
        return
    print(f"\nSplits: {_some_of(len(result.splits), 'split')}")
    header = ["split", "training rows", "test rows"]
    rows: list[list[object]] = [
        [j, *(_runs(each.tolist()) for each in split)] for j, split in enumerate(result.splits[:_SHOWN])
    ]
    rows.append(["mean", "", ""])
    for kind, scores in (("loss", result.losses), ("risk", result.risks)):
        for candidate, values in zip(result.candidates, [] if scores is None else scores, strict=False):
            header.append(f"{kind} of {candidate}")
            for row, value in zip(rows, [*values[:_SHOWN], values.mean()], strict=True):
                row.append(f"{value:.6g}")
    print_table(header, rows)


def _some_of(count: int, noun: str, shown: int = _SHOWN) -> str:
    return f"the first {shown} of {counted(count, noun)}" if count > shown else counted(count, noun)


def _runs(rows: list[int]) -> str:
    """Write row numbers as ranges, such as 0-4,10-24."""
    present = set(rows)
    if len(present) < len(rows):  # a resample
        return ",".join(map(str, sorted(rows)[:14])) + (",…" if len(rows) > 14 else "")
    starts, ends = (sorted(row for row in present if row + step not in present) for step in (-1, 1))
    runs = [str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    return ",".join(runs[:10]) + (",…" if len(runs) > 10 else "")
