"""From a study and a store to the blocks that are missing. Nothing here writes."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.protocol import Batch
from cvdist.runner import sizes
from cvdist.runner.block import Block
from cvdist.runner.failures import stop_if_all_fail
from cvdist.runner.trial import Probe
from cvdist.store import compatibility
from cvdist.store.backends.local import Writer
from cvdist.store.layout import Axes, Layout, Series, covers
from cvdist.store.ledger import Ledger, Tally, tidy
from cvdist.store.manifest import Manifest, find_manifest, library_versions
from cvdist.store.metadata import outdated_files
from cvdist.study.cells import cells_at, points_of, splittings_of
from cvdist.study.load import Study, located
from cvdist.study.schema import Experiment, canonical

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """What a store must become to hold a study."""

    stored: Manifest | None
    manifest: Manifest
    series: list[Series]  # those that the study asks for
    blocks: list[Block]  # those of their blocks that are missing, in the order of work
    is_tidy: bool  # whether the metadata and merged sums are as they should be

    def review(self, writer: Writer, series: Iterable[Series] | None = None) -> list[Block]:
        """Look at what some series, or all, have finished. Returns the further blocks that they now need.

        Raises RunError where the work must stop.
        """
        looked = list(self.series if series is None else series)
        for name in {each.experiment for each in looked}:
            stop_if_all_fail(writer, [each for each in self.series if each.experiment == name])
        tidy(writer, looked)
        return []


def find_work(study: Study, root: Path | None, *, check_space: bool = True) -> Work:
    stored = find_manifest(root) if root else None
    layouts = dict(stored.experiments) if stored else {}
    _check_names([*layouts, *study.experiments])
    if stored:
        compatibility.check_study(stored, study)
    if root and check_space:
        sizes.check_space(root, _least_bytes_to_add(study, layouts), study.source)
    series, blocks, is_tidy = list[Series](), list[Block](), True
    for name in study.experiments:
        with located(study.source, name):
            layouts[name], asked, missing, is_merged = _experiment_work(study, name, stored, root)
        series, blocks, is_tidy = series + asked, blocks + missing, is_tidy and is_merged
    manifest = _manifest(stored, study.seed, layouts, adding=bool(blocks))
    if root and check_space:
        sizes.check_space(root, _bytes_to_add(blocks), study.source)
    is_tidy = is_tidy and root is not None and not outdated_files(root, manifest)
    return Work(stored, manifest, series, blocks, is_tidy)


def _experiment_work(
    study: Study, name: str, stored: Manifest | None, root: Path | None
) -> tuple[Layout, list[Series], list[Block], bool]:
    request, old = study.experiments[name], stored.experiments.get(name) if stored else None
    is_known = old is not None and any(covers(earlier, request) for earlier in old.requests)
    layout = old if old and is_known else _grown(study, name, stored)
    points, asked = {canonical(point) for point in points_of(request)}, set(request.n)
    series = [each for each in layout.series(name) if each.n in asked and canonical(each.point) in points]
    if (total := sum(each.blocks for each in series)) > sizes.MAX_BLOCKS:
        raise InputError(
            f"{total:,} blocks are past the limit of {sizes.MAX_BLOCKS:,}. Raise block_size, in a new store."
        )
    blocks, is_merged, ledger = [], True, Ledger(root) if old and root else None
    # Replications beyond this request's are left to an earlier one that asks for them, if there is one.
    larger = {earlier.replications for earlier in layout.requests if covers(earlier, request)}
    for each in series:
        missing, failing = set(range(each.blocks)), 1.0
        if ledger:
            reading = ledger.read(each)
            missing, failing = {*reading.missing, *ledger.without_values(each)}, _failing_share(reading.tally)
            is_merged = is_merged and reading.is_merged and not reading.superseded
        wanted = request.replications if each.replications in larger else each.replications
        for index in (index for index in missing if index * each.block_size < wanted):
            must_succeed = failing ** len(each.block(index)) < 1e-9
            blocks.append(Block(study.recipes[name], study.seed, request.shuffle, each, index, must_succeed))
    if blocks and stored and old and is_known:
        compatibility.check_facts(stored, old.facts, _probe(study, name, old, timed=False).facts())
    # Every series gets its first block early, so a partial store shows whole curves.
    return layout, series, sorted(blocks, key=lambda block: (block.index, -block.seconds)), is_merged


def _failing_share(tally: Tally) -> float:
    """A cautious guess at how often a replication fails in all cells at once."""
    return float(((tally.failed + 1) / (tally.failed + tally.succeeded + 1)).min())


def _grown(study: Study, name: str, stored: Manifest | None) -> Layout:
    """The experiment's layout, new or extended."""
    request, recipe = study.experiments[name], study.recipes[name]
    old = stored.experiments.get(name) if stored else None
    sizes.check_memory(request)
    probe = _probe(study, name, old, timed=True)
    facts, axes = probe.facts(), (old.axes if old else Axes()).grown(request)
    file_hashes = {path: file.digest for path, file in recipe.files.items()}
    splittings = max(len(batch.splittings) for batch in probe.batches)
    block_size = old.block_size if old else sizes.block_size(request, facts, splittings)
    sizes.check_block(request, block_size, splittings)
    for note in facts.notes:
        log.warning("%s: %s", name, note)
    if stored and old:
        compatibility.check_facts(stored, old.facts, facts)
        requests = [*(earlier for earlier in old.requests if not covers(request, earlier)), request]
        facts = old.facts.model_copy(update={"truths": facts.truths, "seconds": facts.seconds})
        file_hashes = old.file_hashes | file_hashes
        return old.model_copy(
            update={"requests": requests, "axes": axes, "facts": facts, "file_hashes": file_hashes}
        )
    return Layout(
        requests=[request],
        source_hash=recipe.code.digest if recipe.code else None,
        file_hashes=file_hashes,
        axes=axes,
        block_size=block_size,
        shard=(len(axes.schemes), len(axes.gamma)),
        facts=facts,
    )


def _probe(study: Study, name: str, old: Layout | None, timed: bool) -> Probe:
    request = study.experiments[name]
    batches = _first_replications(name, request, study.seed)
    axes = old.axes if old else Axes().grown(request.model_copy(update={"gamma": ["loo"]}))
    witness = {key: values[0] for key, values in axes.sweep.items()}, axes.n[0]
    return Probe(
        study.recipes[name], list(points_of(request)), batches, witness, old.facts if old else None, timed
    )


def _first_replications(name: str, request: Experiment, seed: int) -> list[Batch]:
    """A batch of one for each n that has a cell. The cells that do not exist are reported."""
    batches, left_out = [], []
    for n in sorted(request.n):
        cells = cells_at(request, n)
        left_out += cells.left_out
        if cells.existing:
            batches.append(Batch(seed, n, range(1), splittings_of(cells.existing), request.shuffle))
    reasons = "; ".join(left_out[:5]) + (f"; and {len(left_out) - 5:,} more" if len(left_out) > 5 else "")
    if not batches:
        raise InputError(f"no cell exists ({reasons}). Raise n, or choose ratios nearer to 0.5.")
    if left_out:
        log.warning("%s: cells left out: %s.", name, reasons)
    return batches


def _manifest(stored: Manifest | None, seed: int, layouts: dict[str, Layout], adding: bool) -> Manifest:
    if stored is None:
        draws = {"streams_version": streams.VERSION, "sample_draw": streams.sample_draw()}
        return Manifest.model_validate(
            draws | {"versions": [library_versions()], "seed": seed, "experiments": layouts}
        )
    versions = stored.versions
    if adding:
        compatibility.check_streams(stored)
        versions = versions + [now for now in [library_versions()] if now not in versions]
    return stored.model_copy(update={"versions": versions, "experiments": layouts})


def _check_names(names: list[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"experiments {other!r} and {name!r} would share a folder on some disks. Rename one."
            )


def by_series(blocks: list[Block]) -> list[tuple[Series, int, int]]:
    """Each series among the blocks, with its numbers of blocks and replications there."""
    grouped: dict[int, list[Block]] = {}
    for block in blocks:
        grouped.setdefault(id(block.series), []).append(block)
    return [(some[0].series, len(some), sum(len(b.replications) for b in some)) for some in grouped.values()]


def _least_bytes_to_add(study: Study, layouts: dict[str, Layout]) -> int:
    stored = (each for name in study.experiments if name in layouts for each in layouts[name].requests)
    return sum(map(sizes.least_bytes, study.experiments.values())) - sum(map(sizes.least_bytes, stored))


def _bytes_to_add(blocks: list[Block]) -> int:
    return sum(sizes.series_bytes(*share) for share in by_series(blocks))
