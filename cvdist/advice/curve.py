"""The error by the number of rows, as a table and a plot."""

import base64
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist.advice.layout import INDENT
from cvdist.advice.sizes import LEVEL
from cvdist.atomic import replacing
from cvdist.errors import InputError
from cvdist.paths import resolved
from cvdist.text_table import TextTable

_CHART_WIDTH = 20  # characters


class Curve(NamedTuple):
    """The error at each size, as a passage of the advice. A terminal gets its plot in characters."""

    sizes: pd.DataFrame
    n: int
    loss: str

    def text(self) -> str:
        lines = zip(self._grid().text().split("\n"), ["true error", *self._chart()], strict=True)
        return "\n" + "".join(f"{INDENT}{line}   {bar}".rstrip() + "\n" for line, bar in lines)

    def html(self) -> str:
        image = io.BytesIO()
        self._draw(image, dpi=90)
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        return f'{self._grid().html()}<img alt="The table above, as a plot" src="{source}">'

    def save(self, path: Path) -> None:
        try:
            with replacing(path) as draft:
                self._draw(draft, dpi=150)
        except OSError as error:
            raise InputError(f"cannot save the plot as {path}: {error.strerror}.") from None

    def ranged(self, rows: int, name: str) -> str:
        """Write a column's value at one size, with its range."""
        values = self.sizes.loc[rows, [name, f"{name}_low", f"{name}_high"]].to_numpy(float)
        if name == "change":
            digits = 1 if np.nanmax(np.abs(values), initial=0) < 0.1 else 0
            value, low, high = (f"{each:+.{digits}%}" for each in values)
        else:
            value, low, high = map(figure, values)
        if not np.isfinite(values[0]):
            return "undefined"
        return f"{value} ({low} to {high})" if np.isfinite(values).all() else f"{value} (no range)"

    def _grid(self) -> TextTable:
        rows = [
            [
                f"{rows:,}",
                self.ranged(rows, "error"),
                "your table" if rows == self.n else self.ranged(rows, "change"),
                self.ranged(rows, "miss"),
            ]
            for rows in self.sizes.index
        ]
        return TextTable(["rows", "true error", "change", "RMSE of the estimate"], rows)

    def _chart(self) -> Iterator[str]:
        ends = self.sizes[["error_low", "error", "error_high"]].ffill(axis=1).bfill(axis=1)
        lowest = ends.min().min()
        places = (ends - lowest) / (ends.max().max() - lowest or 1) * _CHART_WIDTH
        for row in places.round().to_numpy():
            if np.isnan(row).any():
                yield ""
                continue
            low, middle, high = row.astype(int)
            yield " " * low + "-" * (middle - low) + "o" + "-" * (high - middle)

    def _draw(self, file: Path | io.BytesIO, dpi: int) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import PercentFormatter

        sheet = Figure(figsize=(11, 3.3), layout="constrained")
        sizes = self.sizes
        titles = {
            "error": f"true {self.loss}",
            "change": f"its change from {self.n:,} rows",
            "miss": "RMSE of its estimate",
        }
        for axes, (name, title) in zip(sheet.subplots(1, 3), titles.items(), strict=True):
            ends = sizes[f"{name}_low"], sizes[f"{name}_high"]
            axes.fill_between(sizes.index, *ends, alpha=0.2, label=f"{LEVEL:.0%} range")
            axes.plot(sizes.index, sizes[name], "o-")
            axes.axvline(self.n, color="grey", linestyle=":", label="your table")
            axes.set(xscale="log", xlabel="rows")
            axes.set_title(title, fontsize="medium", parse_math=False)
            labels = [f"{each:,}" for each in sizes.index]
            axes.set_xticks(sizes.index, labels, rotation=90 if len(labels) > 5 else 0)
            axes.minorticks_off()
        sheet.axes[1].yaxis.set_major_formatter(PercentFormatter(1))
        sheet.axes[2].legend(frameon=False)
        sheet.savefig(file, dpi=dpi)


def figure(value: float) -> str:
    """Write a number to three digits, or in full if it is large."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"


def checked_plot(path: str | os.PathLike[str], sizes: Sequence[int]) -> Path:
    if not sizes:
        raise InputError(
            "plot shows the error by the number of rows. Give rows as well, such as 200,500,2000."
        )
    found = resolved(path)
    if found.suffix.lower() not in (".png", ".svg", ".pdf") or not found.parent.is_dir():
        raise InputError(
            f"cannot save the plot as {path}. Name a .png, .svg or .pdf in a folder that exists."
        )
    return found
