"""The two open questions. Each function draws its figure and returns its table."""

from pathlib import Path

from matplotlib.figure import Figure

import cvdist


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
