"""The parts of the advice, set for a terminal or a notebook. No text in them is ever read as markup."""

import html
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from cvdist.errors import printable
from cvdist.text_table import TextTable

_WIDTH = 100
INDENT = " " * 5  # of code and tables


class Passage(Protocol):
    """A part of the advice, which can set itself as text and as HTML."""

    def text(self) -> str: ...

    def html(self) -> str: ...


class Heading(NamedTuple):
    words: str

    def text(self) -> str:
        return f"\n{self.words}"

    def html(self) -> str:
        return _tag("h4", self.words)


class Paragraph(NamedTuple):
    words: str
    indent: str = "   "
    is_apart: bool = False  # after an empty line

    def text(self) -> str:
        wrapped = _wrapped(self.words, self.indent)
        return f"\n{wrapped}" if self.is_apart else wrapped

    def html(self) -> str:
        return _tag("p", self.words)


class Bullet(NamedTuple):
    words: str

    def text(self) -> str:
        return _wrapped(self.words, "   - ")

    def html(self) -> str:
        return f'<ul style="margin-top: 0; margin-bottom: 0">{_tag("li", self.words)}</ul>'


class Listing(NamedTuple):
    """Lines of code, which are never wrapped, so that they can be pasted."""

    lines: str

    def text(self) -> str:
        return "\n" + "".join(f"{INDENT}{printable(line)}\n" for line in self.lines.split("\n"))

    def html(self) -> str:
        lines = "\n".join(html.escape(printable(line)) for line in self.lines.split("\n"))
        return f'<pre style="margin: 1em 2em; white-space: pre-wrap">{lines}</pre>'


class Inset(NamedTuple):
    """An indented table."""

    grid: TextTable

    def text(self) -> str:
        return f"\n{textwrap.indent(self.grid.text(), INDENT)}\n"

    def html(self) -> str:
        return self.grid.html()


def as_text(parts: Sequence[Passage]) -> str:
    return re.sub("\n{3,}", "\n\n", "\n".join(part.text() for part in parts))


def as_html(parts: Sequence[Passage]) -> str:
    inside = "".join(part.html() for part in parts)
    # Without these classes, a notebook sets what lies between two $ as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width: 60em">{inside}</div>'


def _tag(name: str, words: str) -> str:
    return f"<{name}>{html.escape(printable(words))}</{name}>"


def _wrapped(words: str, start: str) -> str:
    return textwrap.fill(
        printable(words),
        _WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_on_hyphens=False,
    )
