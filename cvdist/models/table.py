"""A user's table as the population."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvdist.errors import InputError
from cvdist.losses import CLASSIFICATION
from cvdist.models.checks import whole
from cvdist.models.estimators import EstimatorModel, classifies
from cvdist.tables.dataset import Reading, read_table

_REGRESSOR = "LinearRegression()"
_CLASSIFIER = "make_pipeline(StandardScaler(), LogisticRegression())"


class Table(EstimatorModel):
    """Each replication draws n of the table's rows without replacement, and the rest give the risk."""

    file_parameters = ("path",)
    estimated = ("risk",)

    def __init__(
        self,
        path: str,
        target: str,
        *,
        loss: str | None = None,
        inputs: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        missing: str = "median",
        encoding: str | None = None,
        decimal: str | None = None,
        risk_rows: int | None = None,
        candidates: Sequence[Any] | None = None,
    ) -> None:
        data = read_table(path, Reading(target, inputs, ignore, categorical, missing, encoding, decimal))
        if candidates is None:
            candidates = [_CLASSIFIER if data.target.categories or loss in CLASSIFICATION else _REGRESSOR]
        super().__init__(candidates, loss)
        self.data = data.as_classes() if classifies(self.candidates) else data.as_numbers()
        self.risk_rows = len(data.y) if risk_rows is None else whole("risk_rows", risk_rows, 1, 10**9)
        self.notes = list(data.notes)

    def check_n(self, n: int) -> None:
        if n >= (rows := len(self.data.y)):
            raise InputError(
                f"n = {n:,} leaves none of the {rows:,} usable rows of {self.data.file} to measure the risk "
                f"on. Use a smaller n, such as {rows // 2:,}; `cvdist advise` works at the table's own size."
            )

    def sample(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self.check_n(n)
        size = len(self.data.y)
        rows = rng.permutation(size)[: n + self.risk_rows]
        return self.data.X[rows[:n]], self.data.y[rows[:n]], rows[n:]

    def risk(self, fitted: Any, rest: np.ndarray) -> float:
        return float(self.loss(fitted, self.data.X[rest], self.data.y[rest]).mean())
