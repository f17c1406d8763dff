"""The plan of a run, as plain data: what a store must become, and the blocks that it lacks."""

from dataclasses import dataclass, field, replace

from cvdist.errors import InputError, RunError
from cvdist.runner.block import Block
from cvdist.runner.cases import Case
from cvdist.runner.work.reuse.plan import ReusePlan
from cvdist.runner.work.stored import Position
from cvdist.simulation.recipe import Recipe
from cvdist.store.records import Manifest
from cvdist.store.series import Series


@dataclass(frozen=True)
class ExperimentWork:
    """One experiment's share of the work."""

    series: dict[Position, Series]  # those that the study asks for
    cases: dict[Position, Case]  # what computes each
    blocks: list[Block] = field(default_factory=list)  # that are missing, in the order of work
    canary: Case | None = None  # a replication that succeeded in the trial
    is_tidy: bool = True  # whether its merged sums are up to date
    data_bytes: int = 0  # of its largest replication
    solved: tuple[str, ...] = ()  # what the source says of its true model
    reuse: ReusePlan = field(default_factory=ReusePlan)

    @property
    def may_grow(self) -> bool:
        """Whether `until` may add blocks."""
        return any(each.is_running for each in self.series.values())

    @property
    def recipe(self) -> Recipe:
        return next(iter(self.cases.values())).recipe

    def with_recipe(self, recipe: Recipe) -> "ExperimentWork":
        cases = {position: replace(case, recipe=recipe) for position, case in self.cases.items()}
        canary = replace(self.canary, recipe=recipe) if self.canary else None
        blocks = [replace(each, case=cases[each.series.position], canary=canary) for each in self.blocks]
        return replace(self, cases=cases, canary=canary, blocks=blocks)


@dataclass(frozen=True)
class Work:
    """What a store lacks of a study."""

    stored: Manifest | None  # what the store has now
    manifest: Manifest  # what it must have
    experiments: dict[str, ExperimentWork]
    is_tidy: bool  # whether the metadata and the merged sums are as they should be
    refusals: dict[str, InputError | RunError] = field(default_factory=dict)  # of the other experiments

    @property
    def series(self) -> list[Series]:
        return [series for each in self.experiments.values() for series in each.series.values()]

    @property
    def blocks(self) -> list[Block]:
        return [block for each in self.experiments.values() for block in each.blocks]

    @property
    def may_grow(self) -> bool:
        return any(each.may_grow for each in self.experiments.values())

    @property
    def reuses(self) -> bool:
        return any(each.reuse.sources for each in self.experiments.values())

    def with_blocks(self, blocks: list[Block]) -> "Work":
        """Give the same work with other blocks to compute."""
        experiments = {
            name: replace(each, blocks=[block for block in blocks if block.series.experiment == name])
            for name, each in self.experiments.items()
        }
        return replace(self, experiments=experiments)

    def as_if_reused(self) -> "Work":
        """Forecast what is left once the other stores have given their share."""
        return self.with_blocks(
            [b for each in self.experiments.values() for b in each.reuse.left(each.blocks)]
        )

    def raise_refusals(self, others: str = "") -> None:
        """Raise the errors of the experiments that were set aside. `others` says what became of the rest."""
        errors = list(self.refusals.values())
        if not errors:
            return
        paragraphs = [str(error) for error in errors]
        if self.experiments and others:
            paragraphs.append(f"{others}: {', '.join(self.experiments)}.")
        kind = InputError if any(isinstance(error, InputError) for error in errors) else RunError
        raise kind("\n\n".join(paragraphs)) from errors[0].__cause__
