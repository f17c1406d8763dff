"""The model of a table's population, as the advice reads it."""

from typing import NamedTuple

from cvdist.learners.penalty import Penalty
from cvdist.models.model import Model
from cvdist.sources.population.pool import Pool
from cvdist.sources.population.source import Population
from cvdist.tables.dataset import Dataset


class TableModel(NamedTuple):
    model: Model
    data: Dataset
    pool: Pool

    @classmethod
    def of(cls, model: Model) -> "TableModel":
        assert isinstance(model.source, Population)
        return cls(model, model.source.data, model.source.pool)

    @property
    def labels(self) -> list[str]:
        return [learner.label for learner in self.model.learners]

    @property
    def penalties(self) -> list[float]:
        """The penalties of the built-in ridge learner. There are none where the candidates are estimators."""
        return [learner.alpha for learner in self.model.learners if isinstance(learner, Penalty)]

    @property
    def loss_name(self) -> str:
        return self.model.loss.name
