"""Nested selection: the whole procedure of selecting and refitting, as one learner."""

from typing import Any

import numpy as np

from cvdist.kernels.random import derive
from cvdist.kernels.selection import select
from cvdist.models.fits import Scored
from cvdist.schemes.registry import Inner
from cvdist.simulation.plain import Replication
from cvdist.simulation.view import DataView, assess, sets_at_once

_STREAM = 1 << 42  # the inner splits' place in a replication's stream of splits


class Procedure:
    """A `Fitter` of one candidate: run the inner scheme on the design rows, select, and refit on them."""

    def __init__(self, outer: DataView, inner: Inner) -> None:
        self.outer, self.inner, self.fitter = outer, inner, outer.fitter
        self.y, self.groups = self.fitter.y, self.fitter.groups
        self.keys = np.array([derive(key, _STREAM) for key in outer.keys], np.uint64)
        self.selected = np.full(len(self.keys), -1, np.int16)  # in each replication, on all its rows

    def inputs(self, replication: int) -> Any:
        return self.fitter.inputs(replication)

    def score(
        self,
        owners: np.ndarray,
        design: np.ndarray,
        test: np.ndarray,
        *,
        targets: np.ndarray | None = None,
        risks: bool = True,
    ) -> Scored:
        if targets is None:
            selected = self._select(owners, design)
        else:  # one design set, scored in two ways
            selected = self._select(owners, design[:, :1]).repeat(design.shape[1], axis=1)
        if design.shape[2] == self.outer.n and (design == np.arange(self.outer.n)).all():
            self.selected[owners] = selected[:, 0]
        chosen = np.maximum(selected, 0)
        if isinstance(self.fitter, Replication):  # for which the other candidates' fits would be costly
            rows, risk = self.fitter.score(owners, design, test, targets=targets, risks=risks, only=chosen)
        else:
            rows, risk = self.fitter.score(owners, design, test, targets=targets, risks=risks)
            v, s = np.indices(chosen.shape)
            rows, risk = rows[chosen, v, s][None], risk[chosen, v, s][None]
        rows[:, selected < 0], risk[:, selected < 0] = np.nan, np.nan
        return Scored(rows, risk)

    def _select(self, owners: np.ndarray, design: np.ndarray) -> np.ndarray:
        owners, rows = owners.repeat(design.shape[1]), design.reshape(-1, design.shape[2])
        sizes, selected = np.count_nonzero(rows >= 0, axis=1), np.empty(len(rows), np.int16)
        for n in np.unique(sizes).tolist():
            splittings, alike = [self.inner.at(n)], np.flatnonzero(sizes == n)
            members, batch = self.outer.members, self.outer.batch
            for at in np.array_split(alike, -(-len(alike) // sets_at_once(members, splittings))):
                keys = self.keys[owners[at]]
                view = DataView(
                    self.fitter, members, batch, splittings, n, owners[at], keys, rows[at, :n], False
                )
                estimate = np.ascontiguousarray(assess(view, splittings)[0].estimate)
                selected[at] = select(estimate[:, None].copy(), estimate[:, None].copy(), estimate)[3][0]
        return selected.reshape(design.shape[:2])
