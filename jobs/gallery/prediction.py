"""Four studies of clinical prediction models. Each function draws its figure and returns its table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import cvdist
from jobs.gallery.measures import Reference, Row, comparison, mean, resampled

PUBLISHED = "published"
SLOPE = "calibration_slope"
_HERE = Path(__file__).parent


def samplesizedev(store: Path, figure: Figure) -> str:
    published = {
        309: ["0.837", "0.123", "0.831", "0.43", "0.0509", "0.836", "0.118"],
        535: ["0.907", "0.096", "0.900", "0.71", "0.0383", "0.842", "0.115"],
    }
    rows: list[Row] = []
    axes = figure.subplots()
    for n, theirs in published.items():
        slopes = truths(store, "size", n=n, metric=SLOPE)
        _histogram(axes, slopes, f"n = {n}")
        ours = {
            "mean slope": mean(slopes),
            "its sd": resampled(slopes, np.std),
            "median slope": resampled(slopes, np.median),
            "share from 0.85 to 1.15": mean(np.abs(slopes - 1) <= 0.15),
            "probability error": mean(truths(store, "size", n=n, metric="probability_error")),
            "AUC": mean(truths(store, "size", n=n, metric="auc")),
            "Brier score": mean(truths(store, "size", n=n, metric="brier")),
        }
        for (name, measure), text in zip(ours.items(), theirs, strict=True):
            rows.append((f"n = {n}: {name}", measure, Reference(text, PUBLISHED, 1000)))
    axes.legend(frameon=False)
    found = _search(store, "samplesizedev", "size", "median(risk_refit) >= 0.9")
    return f"{comparison(rows)}\n\n{_sizes({'a median slope of 0.9': (found, '535 (517 to 553)')})}"


def pmsims(store: Path, figure: Figure) -> str:
    published = {"binary": (0.85, 1173), "continuous": (0.9, 271)}
    sizes = {}
    for axes, (name, (goal, n)) in zip(figure.subplots(1, 2), published.items(), strict=True):
        slopes = truths(store, name, n=n, metric=SLOPE)
        _histogram(axes, slopes, name)
        axes.axvline(goal, color="black", linestyle="--", linewidth=1)
        axes.set_title(f"{name}, n = {n:,}: {np.mean(slopes < goal):.1%} are under {goal}")
        found = _search(store, "pmsims", name, f"quantile(risk_refit, 0.2) >= {goal}")
        sizes[f"{name}: a 20th percentile of {goal}"] = (found, f"{n:,}")
    return _sizes(sizes)


def van_calster(store: Path, figure: Figure) -> str:
    published = {
        "maximum likelihood": ["0.88", "0.68", "1.17"],
        "heuristic": ["0.99", "0.73", "1.43"],
        "Firth": ["0.90", "0.69", "1.20"],
        "bootstrap": ["0.97", "0.72", "1.34"],
        "ridge": ["1.05", "0.78", "1.56"],
        "lasso": ["0.98", "0.73", "1.44"],
    }
    slopes = {name: truths(store, "shrinkage", candidates=name, metric=SLOPE) for name in published}
    _boxes(figure.subplots(), slopes, "true calibration slope", ideal=1)
    rows: list[Row] = []
    for name, theirs in published.items():
        for (words, level), text in zip(
            {"median": 0.5, "5%": 0.05, "95%": 0.95}.items(), theirs, strict=True
        ):
            ours = resampled(slopes[name], lambda each, level=level: np.quantile(each, level))
            rows.append((f"{name}: {words}", ours, Reference(text, PUBLISHED, 1000)))
    return comparison(rows)


def carriero(store: Path, figure: Figure) -> str:
    metrics = {"auc": "AUC", "brier": "Brier score", "calibration_intercept": "intercept", SLOPE: "slope"}
    published = {
        "plain": ["0.8370", "0.1223", "-0.009", "0.845"],
        "over-sampled": ["0.8349", "0.1661", "-1.415", "0.764"],
        "under-sampled": ["0.8260", "0.1806", "-1.616", "0.670"],
        "SMOTE": ["0.8355", "0.1646", "-1.419", "0.710"],
    }
    deviations = {  # of the author's 2,000 runs, which include the noise of her test rows
        "plain": [0.0118, 0.0053, 0.215, 0.143],
        "over-sampled": [0.0130, 0.0112, 0.164, 0.142],
        "under-sampled": [0.0184, 0.0207, 0.397, 0.172],
        "SMOTE": [0.0125, 0.0113, 0.183, 0.127],
    }
    rows: list[Row] = []
    for name in published:
        for metric, text, deviation in zip(metrics, published[name], deviations[name], strict=True):
            ours = resampled(truths(store, "imbalance", candidates=name, metric=metric), np.median)
            error = deviation * np.sqrt(np.pi / 2 / 2000)  # of a normal sample's median
            rows.append((f"{name}: {metrics[metric]}", ours, Reference(text, PUBLISHED, se=error)))
    ideals = {"auc": None, "calibration_intercept": 0, SLOPE: 1}
    for axes, (metric, ideal) in zip(figure.subplots(1, 3, sharey=True), ideals.items(), strict=True):
        by_learner = {name: truths(store, "imbalance", candidates=name, metric=metric) for name in published}
        _boxes(axes, by_learner, f"true {metrics[metric]}", ideal)
    return comparison(rows)


def truths(store: Path, experiment: str, **where: Any) -> np.ndarray:
    """Return the final model's true values in one cell, in the replications that have one."""
    cell = cvdist.open(store)[experiment]["risk_refit"].sel(where)
    values = cell.compute(scheduler="sync").squeeze().to_numpy()
    return values[np.isfinite(values)]


def _search(store: Path, study: str, experiment: str, goal: str) -> str:
    """Search for n, in a store of its own beside the study's."""
    own = store.with_name(f"{study}-{experiment}-search.zarr")
    sizes = cvdist.size(_HERE / study / "study.toml", own, goal, metric=SLOPE, experiment=experiment)
    found = sizes.table.iloc[0]
    return f"{found['n']:,} ({found['n_low']:,} to {found['n_high']:,})"


def _sizes(by_goal: Mapping[str, tuple[str, str]]) -> str:
    lines = [f"| {goal} | {ours} | {theirs} |" for goal, (ours, theirs) in by_goal.items()]
    return "\n".join(["| smallest n for | `cvdist size` (95% range) | published |", "|---|---|---|", *lines])


def _histogram(axes: Axes, slopes: np.ndarray, label: str) -> None:
    axes.hist(slopes, bins=np.linspace(0.45, 1.45, 81), density=True, alpha=0.6, label=label)
    axes.set(xlabel="true calibration slope", yticks=[])


def _boxes(axes: Axes, by_learner: Mapping[str, np.ndarray], label: str, ideal: float | None) -> None:
    """The whiskers are at 5% and 95%."""
    names = list(by_learner)[::-1]
    axes.boxplot(
        [by_learner[name] for name in names], orientation="horizontal", whis=(5, 95), showfliers=False
    )
    axes.set_yticks(range(1, len(names) + 1), names)
    axes.set_xlabel(label)
    if ideal is not None:
        axes.axvline(ideal, color="black", linestyle="--", linewidth=1)
