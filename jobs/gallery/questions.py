"""The open questions. Each function draws its figure and returns its table."""

import math
from pathlib import Path

from matplotlib.figure import Figure

import cvdist

_TESTS = (
    *("15 random splits, t", "15 random splits, corrected t", "10-fold, t", "10-fold, z of rows"),
    *("10x10-fold, t", "10x10-fold, corrected t", "5x2, t", "5x2, F", "hold-out, McNemar"),
)


def stratifying(store: Path, figure: Figure) -> str:
    summary, panels = cvdist.summarize(store), figure.subplots(1, 2, sharey=True)
    for plain in ("hold-out", "5-fold"):
        changes = summary.versus("scheme", plain).query(f"scheme == 'stratified {plain}'")
        for axes, signal in zip(panels, ("weak", "strong"), strict=True):
            rows = changes[changes["weights"] == signal]
            base = summary.table.query(f"scheme == '{plain}' and weights == '{signal}'")["mse_refit"]
            change, se = (100 * rows[key] / base.to_numpy() for key in ("mse_refit", "mse_refit_se"))
            axes.errorbar(rows["n"], change, 2 * se, marker="o", capsize=3, label=plain)
            axes.axhline(0, color="black", linewidth=1)
            axes.set(title=f"{signal} signal", xlabel="n", xticks=rows["n"])
    panels[0].set_ylabel("change in the estimate's MSE\nfrom stratifying (%)")
    panels[1].legend(frameon=False)
    return summary.text("markdown", where={"weights": "weak"}, statistic=["bias", "mse_refit"])


def auc(store: Path, figure: Figure) -> str:
    summary, panels = cvdist.summarize(store), figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, (signal, title) in zip(panels, {"none": "no signal", "some": "signal"}.items(), strict=True):
        for n, rows in summary.table[summary.table["weights"] == signal].groupby("n"):
            rows = rows.sort_values("scheme", ascending=False)
            style = {"marker": "o", "linestyle": "", "capsize": 3, "label": f"n = {n}"}
            axes.errorbar(-rows["bias"], rows["scheme"], xerr=2 * rows["bias_se"], **style)
        axes.axvline(0, color="black", linewidth=1)
        axes.set(title=title, xlabel="estimated less true AUC")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return summary.text("markdown", where={"n": 30}, statistic=["risk_refit", "bias", "sd", "mse_refit"])


def tests(store: Path, figure: Figure) -> str:
    table = cvdist.summarize(store).table
    is_forest = table["experiment"] == "forest"
    columns = {
        "False alarms: mean or line": table[~is_forest & (table["weights"] == "null")],
        "False alarms: forest": table[is_forest],
        "Power: mean or line": table[~is_forest & (table["weights"] == "real")],
    }
    labels = list(_TESTS)
    panels = figure.subplots(1, 3, sharey=True)
    lines = {label: [label] for label in labels}
    for axes, (title, rows) in zip(panels, columns.items(), strict=True):
        percent = 100 * rows.set_index("scheme")[["rejects", "rejects_se"]].reindex(labels)
        places = range(len(labels))
        axes.errorbar(percent["rejects"], places, xerr=2 * percent["rejects_se"], fmt="o", capsize=3)
        if title.startswith("False"):
            axes.axvline(5, color="black", linewidth=1)
        axes.set(xlabel="rejections (%)", xlim=(0, None), yticks=places, yticklabels=labels)
        axes.set_title(title, fontsize="medium")
        for label, (value, se) in percent.iterrows():
            lines[label].append("" if math.isnan(value) else f"{value:.1f} ± {se:.1f}")
    panels[0].invert_yaxis()
    header = ["Test", *(f"{title} (%)" for title in columns)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * 4, *lines.values()])


def one_standard_error(store: Path, figure: Figure) -> str:
    summary = cvdist.summarize(store)
    panels = figure.subplots(1, 2, sharex=True)
    for (weights, rule), rows in summary.table.groupby(["weights", "select"]):
        style = {"color": "C0" if weights == "sparse" else "C1", "linestyle": "-" if rule == "min" else "--"}
        for axes, name in zip(panels, ("risk_refit", "nonzero_weights"), strict=True):
            errors = 2 * rows[f"{name}_se"]
            axes.errorbar(rows["n"], rows[name], errors, marker="o", label=f"{weights}, {rule}", **style)
    sizes = sorted(set(summary.table["n"]))
    for axes, label in zip(panels, ("true mean squared error", "inputs kept, of 20"), strict=True):
        axes.set(xscale="log", xlabel="n", ylabel=label)
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    panels[0].legend(frameon=False)
    panels[1].set(ylim=(0, 21), yticks=range(0, 21, 5))
    return summary.text("markdown", versus=("select", "min"), statistic=["risk_refit", "nonzero_weights"])
