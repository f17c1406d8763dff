"""The five published results. Each function draws its figure and returns its table."""

import functools
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import cvdist
from jobs.gallery.measures import Measure, Reference, Row, comparison, mean, resampled, values

PUBLISHED, NUMPY, EXACT = "published", "NumPy trial", "exact"


def screening(store: Path, figure: Figure) -> str:
    def errors(screen: str, ranking: str) -> np.ndarray:
        return 100 * values(store, "screening", screen=screen, ranking=ranking)["estimate"]

    wrong, right = errors("before", "signed"), errors("inside", "signed")
    _histograms(figure.subplots(), {"screened before": wrong, "screened inside each fold": right}, 2, 3)
    book, absolute = Reference("3", PUBLISHED, 50), mean(errors("before", "absolute"))
    return comparison(
        [
            ("before, signed", mean(wrong), book),
            ("before, signed", mean(wrong), Reference("3.5", NUMPY, se=0.2)),
            ("before, absolute", absolute, book),
            ("before, absolute", absolute, Reference("1.5", NUMPY, se=0.1)),
            ("inside, signed", mean(right), Reference("50", PUBLISHED, 50)),
            ("inside, absolute", mean(errors("inside", "absolute")), Reference("50", PUBLISHED, 50)),
        ]
    )


def tuning(store: Path, figure: Figure) -> str:
    def errors(experiment: str, **where: object) -> np.ndarray:
        return (100 * values(store, experiment, **where)["estimate"]).round(9)

    lowest, nested, paper = errors("minimum"), errors("nested"), Reference("37.8", PUBLISHED, 1000)
    _histograms(figure.subplots(), {"the lowest over Δ": lowest, "nested": nested}, 2.5, 37.8, 54.2)
    return comparison(
        [
            ("lowest estimate", mean(lowest), paper),
            ("share under 30%", mean(100 * (lowest < 30)), Reference("18.5", PUBLISHED, 1000)),
            ("share at 30% or under", mean(100 * (lowest <= 30)), Reference("18.5", PUBLISHED, 1000)),
            ("nested estimate", mean(nested), Reference("54.2", PUBLISHED, 1000)),
            ("lowest, unstratified", mean(errors("readings", scheme="kfold", sign=1)), paper),
            ("lowest, with −1/n", mean(errors("readings", scheme="kfold(stratify)", sign=-1)), paper),
            ("lowest, unstratified with −1/n", mean(errors("readings", scheme="kfold", sign=-1)), paper),
        ]
    )


def small_samples(store: Path, figure: Figure) -> str:
    author = {
        30: ("0.6461", "0.1137", "-0.195", "0.181"),
        100: ("0.7079", "0.0608", "-0.102", "0.100"),
        300: ("0.7473", "0.0345", "-0.057", "0.057"),
    }
    rows: list[Row] = []
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    for axes, (n, texts) in zip(panels, author.items(), strict=True):
        cell = values(store, f"n{n}")
        error = cell["risk_refit"] - cell["estimate"]  # of the accuracy
        ours = {"true accuracy": mean(1 - cell["risk_refit"]), "sd of the error": resampled(error, np.std)}
        ours |= {f"{q}% point": resampled(error, functools.partial(np.percentile, q=q)) for q in (5, 95)}
        for (quantity, measure), text in zip(ours.items(), texts, strict=True):
            rows.append((f"n = {n}: {quantity}", measure, Reference(text, PUBLISHED, 10_000)))
        axes.hist(error, np.linspace(-0.4, 0.4, 41), density=True, alpha=0.7)
        _lines(axes, *map(float, texts[2:]), label="published 5% and 95% points")
        axes.set(title=f"n = {n}", yticks=[])
    panels[0].legend(frameon=True, edgecolor="none", framealpha=1, loc="upper center", fontsize="small")
    figure.supxlabel("leave-one-out accuracy less the true accuracy", fontsize="medium")
    return comparison(rows)


def autoregression(store: Path, figure: Figure) -> str:
    def distance(scheme: str, gamma: float, truth: str = "risk_refit") -> Measure:
        cell = values(store, "autoregression", scheme=scheme, gamma=gamma)
        return mean(np.abs(np.sqrt(cell["estimate"]) - np.sqrt(cell[truth])))

    ratios = {"random 5-fold": 0.2, "leave-one-out": 1 / 137, "the last 20%": 0.2}
    ours = {scheme: distance(scheme, gamma) for scheme, gamma in ratios.items()}
    paper = [Reference(text, PUBLISHED, 1000) for text in ("0.090", "0.090", "0.158")]
    axes, theirs = figure.subplots(), list(zip(paper, ours.values(), strict=True))
    _points(axes, np.arange(3) - 0.06, list(ours.values()), "cvdist", linestyle="")
    known = [Measure(float(each.text), each.error(own), 1000) for each, own in theirs]
    _points(axes, np.arange(3) + 0.06, known, PUBLISHED, linestyle="", color="black")
    axes.set(xticks=range(3), xticklabels=ours, xlim=(-0.5, 2.5), ylim=(0, 0.18))
    axes.set_ylabel("mean |estimated − true RMSE|")
    axes.legend(frameon=False)
    return comparison(
        [
            *zip(ours, ours.values(), paper, strict=True),
            ("the last 20%", ours["the last 20%"], Reference("0.136", NUMPY, se=0.002)),
            ("the last 20%, against the fit to 80%", distance("the last 20%", 0.2, "risk"), paper[2]),
            ("the last 10%", distance("the last 10%", 0.1), paper[2]),
        ]
    )


def intervals(store: Path, figure: Figure) -> str:
    table, sizes = cvdist.summarize(store).table.set_index(["experiment", "n"]), [40, 100, 200]

    def measure(experiment: str, n: int, statistic: str) -> Measure:
        return Measure(*table.loc[(experiment, n), [statistic, f"{statistic}_se", "replications"]])

    def misses(experiment: str, n: int, statistic: str = "coverage") -> Measure:
        value, se, count = measure(experiment, n, statistic)
        return Measure(100 * (1 - value), 100 * se, count)

    axes = figure.subplots()
    for name in ("usual", "nested"):
        _points(axes, sizes, [misses(name, n) for n in sizes], f"the {name} interval")
    axes.axhline(10, color="black", linestyle="--", linewidth=1, label="what a 90% interval promises")
    axes.set(xlabel="n", ylabel="intervals that miss (%)", xticks=sizes, ylim=(0, None))
    axes.legend(frameon=False)
    trial = {"coverage": ("41.0", "20.0", "14.7"), "coverage_risk": ("34.6", "19.2", "14.5")}
    truths = {"coverage": "the true error", "coverage_risk": "the splits' true error"}
    rows: list[Row] = [
        (f"n = {n}: usual misses {truths[key]} (%)", misses("usual", n, key), Reference(text, NUMPY, se=se))
        for key, texts in trial.items()
        for n, text, se in zip(sizes, texts, (0.8, 0.6, 0.5), strict=True)
    ]
    rows += [(f"n = {n}: nested misses the true error (%)", misses("nested", n), None) for n in sizes]
    for statistic, name, text in (
        ("risk_refit", "the true error", "1.2690"),
        ("estimate", "the estimate", "1.3085"),
        ("correlation", "their correlation", "0"),
    ):
        rows.append((f"n = 100: {name}", measure("usual", 100, statistic), Reference(text, EXACT)))
    return comparison(rows)


def _histograms(axes: Axes, samples: dict[str, np.ndarray], step: float, *published: float) -> None:
    for label, sample in samples.items():
        axes.hist(sample, np.arange(-step / 2, 101, step), density=True, alpha=0.6, label=label)
    axes.axvline(50, color="black", linewidth=1, label="the true error")
    _lines(axes, *published, label="published mean")
    axes.set(xlabel="cross-validation estimate of the error (%)", xlim=(-2, 100), yticks=[])
    axes.legend(frameon=False)


def _lines(axes: Axes, *places: float, label: str) -> None:
    for at, place in enumerate(places):
        axes.axvline(place, color="black", linestyle="--", linewidth=1, label=None if at else label)


def _points(axes: Axes, x: object, measures: list[Measure], label: str, **style: str) -> None:
    value, se, _ = np.transpose(measures)
    axes.errorbar(x, value, 2 * se, marker="o", capsize=3, label=label, **style)
