"""A table of text, set for a terminal, Markdown, LaTeX or a notebook. Its cells are never read as markup."""

import html
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from cvdist import latex
from cvdist.errors import printable
from cvdist.latex import Marked

_HEADING = 16  # characters that a heading's line may always have
_HTML_ROWS = 60


@dataclass(frozen=True)
class TextTable:
    """A table of text. Its first `keys` columns name a row and are set on the left, the others on the right.

    A cell that is `Marked` refers to footnotes.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    notes: Sequence[str] = ()  # for the reader at a terminal or in a notebook
    footnotes: Sequence[str] = ()  # for every reader
    keys: int = 1
    wraps_headings: bool = False  # at a terminal

    def text(self) -> str:
        """Set the table for a terminal. No cell is wrapped or cut."""
        header, *rows = self._cells()
        headers = _wrapped(header, rows) if self.wraps_headings else [header]
        lines = [self.title] if self.title else []
        lines += ["  ".join(line).rstrip() for line in _aligned([*headers, *rows], self.keys)]
        lines += [*self.footnotes, *(f"Note: {note}" for note in self.notes)]
        return "\n".join(map(printable, lines))

    def markdown(self) -> str:
        """Set the table in Markdown, with its title in bold."""
        cells = [[_markdown(cell) for cell in line] for line in self._cells()]
        header, _, *rows = _aligned([cells[0], ["---"] * len(self.header), *cells[1:]], self.keys)
        rule = [":".ljust(len(each), "-") for each in header[: self.keys]]
        rule += [":".rjust(len(each), "-") for each in header[self.keys :]]
        blocks = [f"**{_markdown(printable(self.title).strip())}**"] if self.title else []
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows)))
        # A bare "(a)" would start a list.
        blocks += [re.sub(r"^\(", r"\\(", paragraph(note, "markdown")) for note in self.footnotes]
        return "\n\n".join(blocks)

    def latex(self) -> str:
        """Set the table in LaTeX, with no package."""
        header = [printable(each) for each in self.header]
        rows = [[_marked(cell) for cell in row] for row in self.rows]
        footnotes = [printable(note) for note in self.footnotes]
        return latex.table(header, rows, self.keys, printable(self.title), footnotes)

    def html(self) -> str:
        """Set the first rows of the table for a notebook."""
        header, *rows = (list(map(html.escape, line)) for line in self._cells(_HTML_ROWS))
        cell = '<td style="white-space: nowrap">{}</td>'.format
        body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
        more = len(self.rows) - len(rows)
        notes = [f"and {more:,} more"] if more else []
        notes += [*self.footnotes, *self.notes]
        wide = f'<td colspan="{len(header)}" style="text-align: left">'
        for note in notes:
            body += f"<tr>{wide}{html.escape(printable(note))}</td></tr>"
        title = f"<caption>{html.escape(printable(self.title))}</caption>" if self.title else ""
        return (  # without those classes, a notebook sets what lies between two $ as a formula
            f'<table class="tex2jax_ignore mathjax_ignore">{title}'
            f"<thead><tr>{''.join(f'<th>{each}</th>' for each in header)}</tr></thead>"
            f"<tbody>{body}</tbody></table>"
        )

    def _cells(self, most: int | None = None) -> list[list[str]]:
        """Give the header and the rows as plain text. Marks stand to the right of a column's values."""
        rows = [[_marked(cell) for cell in row] for row in self.rows[:most]]
        marks = [[f" ({cell.marks})" if cell.marks else "" for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*marks, strict=True)]
        lines = [
            [cell.text + mark.ljust(width) for cell, mark, width in zip(row, own, widths, strict=True)]
            for row, own in zip(rows, marks, strict=True)
        ]
        return [[printable(each) for each in self.header], *lines]


def paragraph(text: str, format: str) -> str:
    """Set a sentence to stand beside a table, in "markdown", in "latex" or for a terminal."""
    escape = {"markdown": _markdown, "latex": latex.escaped}.get(format, str)
    return escape(printable(text))


def _marked(cell: object) -> Marked:
    if isinstance(cell, Marked):
        return Marked(printable(cell.text), cell.marks)
    return Marked(printable(cell))


def _wrapped(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    """Break each heading into lines about as wide as its column."""
    headings = []
    for at, heading in enumerate(header):
        width = max([_HEADING, *(len(row[at]) for row in rows)])
        headings.append(textwrap.wrap(heading, width, break_long_words=False, break_on_hyphens=False))
    height = max(map(len, headings))
    padded = [[""] * (height - len(lines)) + lines for lines in headings]
    return [list(line) for line in zip(*padded, strict=True)]


def _aligned(lines: list[list[str]], keys: int) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        [*map(str.ljust, line[:keys], widths), *map(str.rjust, line[keys:], widths[keys:])] for line in lines
    ]


def _markdown(text: str) -> str:
    """Escape text for Markdown. An underscore within a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~$^@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
