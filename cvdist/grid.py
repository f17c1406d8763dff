"""A table of text, set for a terminal, Markdown, LaTeX or a notebook. Its cells are never read as markup."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from cvdist.errors import printable

_LATEX_ROWS = 40  # on a page
_HTML_ROWS = 60

_LATEX = {each: f"\\{each}" for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # these two would be arguments of the \\ before them
    "*": "{*}",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "ß": r"\ss{}",
}
_LATEX |= {
    c: f"\\{name}{{}}"
    for c, name in zip("øØæÆœŒłŁ", ["o", "O", "ae", "AE", "oe", "OE", "l", "L"], strict=True)
}
_MATH = {"±": r"\pm", "×": r"\times", "−": "-", "≤": r"\le", "≥": r"\ge", "∞": r"\infty", "²": "^2"}
_MATH |= {
    c: "\\" + unicodedata.name(c).split()[-1].lower().replace("lamda", "lambda")
    for c in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATH |= {c: _MATH[c.lower()].title() for c in "ΓΔΘΛΞΠΣΦΨΩ"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_READING = re.compile(r"\(?(-?[\d.]+) ± ([\d.]+)(?:\)e(-?\d+))?")
_NUMBER = re.compile(r"(-?\d[\d.]*)(?:e\+?(-?\d+))?")


@dataclass(frozen=True)
class Grid:
    """A table of text. The first column is set on the left, and the others on the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    notes: Sequence[str] = ()  # for the reader at a terminal or in a notebook

    def text(self) -> str:
        """Set the table for a terminal. No line is wrapped or cut."""
        lines = [self.title] if self.title else []
        lines += ["  ".join(line).rstrip() for line in _aligned(self._cells())]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(map(printable, lines))

    def markdown(self) -> str:
        """Set the table in Markdown, with its title in bold."""
        cells = [[_markdown(cell) for cell in line] for line in self._cells()]
        header, _, *rows = _aligned([cells[0], ["---"] * len(self.header), *cells[1:]])
        rule = [":".ljust(len(header[0]), "-"), *(":".rjust(len(each), "-") for each in header[1:])]
        table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))
        if not self.title:
            return table
        return f"**{_markdown(printable(self.title).strip())}**\n\n{table}"

    def latex(self) -> str:
        """Set the table in LaTeX, with no package. A float cannot break, so each page gets its own."""
        header, *rows = (" & ".join(map(_latex_cell, line)) + r" \\" for line in self._cells())
        pages = []
        for start in range(0, len(rows), _LATEX_ROWS):
            caption = _latex(printable(self.title)) + (" (continued)" if start else "")
            lines = [
                r"\begin{table}[htbp]",
                r"\centering\footnotesize\renewcommand{\arraystretch}{1.15}",
                rf"\caption{{{caption}}}",
                r"\smallskip",
                rf"\makebox[\linewidth]{{\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
                r"\hline",
                header,
                r"\hline",
                *rows[start : start + _LATEX_ROWS],
                r"\hline",
                r"\end{tabular}}",
                r"\end{table}",
            ]
            pages.append("\n".join(lines))
        return "\n\\clearpage\n".join(pages)

    def html(self) -> str:
        """Set the first rows of the table for a notebook."""
        header, *rows = (list(map(html.escape, line)) for line in self._cells(_HTML_ROWS))
        cell = '<td style="white-space: nowrap">{}</td>'.format
        body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
        more = len(self.rows) - len(rows)
        notes = [f"and {more:,} more", *self.notes] if more else self.notes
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
        return [[printable(cell) for cell in line] for line in (self.header, *self.rows[:most])]


def paragraph(text: str, format: str) -> str:
    """Set a sentence to stand beside a table, in "markdown", in "latex" or for a terminal."""
    escape = {"markdown": _markdown, "latex": _latex}.get(format, str)
    return escape(printable(text))


def _aligned(lines: list[list[str]]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [[first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])] for first, *rest in lines]


def _markdown(text: str) -> str:
    """Escape text for Markdown. An underscore within a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~$^@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _latex_cell(text: str) -> str:
    """Escape a cell for LaTeX, and set a number as a formula."""
    found = _READING.fullmatch(text)
    if found:
        reading = rf"{found[1]} \pm {found[2]}"
        return rf"$({reading}) \times 10^{{{found[3]}}}$" if found[3] else f"${reading}$"
    found = _NUMBER.fullmatch(text)
    if found:
        return rf"${found[1]} \times 10^{{{int(found[2])}}}$" if found[2] else f"${text}$"
    return _latex(text)


def _latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", re.sub(r"-(?=-)", "-\0", text))))


def _latex_character(character: str) -> str:
    """Escape a character. One that LaTeX's fonts lack would stop it, so its number stands for it."""
    if character == "\0":  # between two hyphens, which would make a dash
        return "{}"
    if character in _MATH:
        return f"${_MATH[character]}$"
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    found = re.fullmatch("([A-Za-z])(.)", unicodedata.normalize("NFD", character))
    if found and found[2] in _ACCENTS:
        return f"\\{_ACCENTS[found[2]]}{{{found[1]}}}"
    return f"{{[}}U+{ord(character):04X}]"
