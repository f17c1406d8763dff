"""Grouping the blocks whose values come from the same fits, so that those are made once."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from cvdist.runner.block import Block
from cvdist.simulation.recipe import Recipe
from cvdist.study.values import label


@dataclass(frozen=True, slots=True)
class Bundle:
    """What a worker computes in one task: the blocks at one index of series that share their fits.

    Such series differ only in their metric and their rule of selection. Most bundles have one block.
    """

    blocks: tuple[Block, ...]

    @property
    def experiment(self) -> str:
        return self.blocks[0].series.experiment

    @property
    def recipe(self) -> Recipe:
        return self.blocks[0].recipe

    @property
    def replications(self) -> range:
        """The replications of the longest block. Under `until`, one metric may stop before another."""
        return max((block.replications for block in self.blocks), key=len)

    @property
    def seconds(self) -> float:
        """The cost of computing it. A series' cost is timed with all the metrics that share its fits."""
        return max(block.seconds for block in self.blocks)

    @property
    def has_earlier_results(self) -> bool:
        return any(block.previous for block in self.blocks)

    @property
    def place(self) -> str:
        """The bundle's experiment, n and swept point, without the metric and the rule."""
        series = self.blocks[0].series
        shared = self.recipe.same_fits
        swept = [f"{key} = {label(value)}" for key, value in series.coordinates.items() if key not in shared]
        return ", ".join([series.experiment, f"n = {series.n}", *swept])

    @property
    def replay_arguments(self) -> str:
        return self.blocks[0].replay_arguments

    def __str__(self) -> str:
        return f"{self.place}, replications {self.replications[0]} to {self.replications[-1]}"


def fits_key(recipe: Recipe, dimensions: Iterable[str], position: tuple[int, ...]) -> tuple[int, ...]:
    """Give a series' position without the swept `dimensions` along which it shares its fits."""
    along = zip(dimensions, position[1:], strict=True)
    return (position[0], *(index for key, index in along if key not in recipe.same_fits))


def bundles_of(blocks: Iterable[Block]) -> list[Bundle]:
    """Group blocks, keeping the order of each bundle's first."""
    groups: dict[Hashable, list[Block]] = {}
    for block in blocks:
        series = block.series
        key = (series.experiment, fits_key(block.recipe, series.point, series.position), block.index)
        groups.setdefault(key, []).append(block)
    return [Bundle(tuple(group)) for group in groups.values()]
