"""Tables in LaTeX that need no package, and fit the page of its plainest article."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# In points, at the size of a footnote.
_PAGE = 345
_GAP = 8  # between two columns
_LINES = 40  # on a page
_WORD = 14  # characters. Only a longer word is ever broken.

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
    "“": "{``}",
    "”": "{''}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{`}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "{'}",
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


class Marked(NamedTuple):
    """A cell's text, with the letters of its footnotes."""

    text: str
    marks: str = ""


class _Style(NamedTuple):
    stacks: bool  # whether an error goes under its value
    longest: int  # a text that is wider is broken into lines
    heading: int  # characters that a heading's line may always have


_STYLES = (_Style(False, 130, 12), _Style(True, 105, 12), _Style(True, 75, 8))  # ever narrower


class _Box(NamedTuple):
    """A cell as it is set."""

    source: str
    width: float
    lines: int = 1


def table(
    header: Sequence[str], rows: Sequence[Sequence[Marked]], keys: int, caption: str, footnotes: Sequence[str]
) -> str:
    """Set a table whose first `keys` columns name a row.

    If it is too wide, each error goes under its value. If it still is, or is too long, it is continued in
    further floats, which all have those first columns.
    """
    for style in _STYLES:
        columns = _columns(header, rows, keys, style)
        if _width(columns) <= _PAGE:
            break
    floats: list[str] = []
    for some in _fitting(columns[:keys], columns[keys:]):
        heading, *lines = zip(*some, strict=True)
        for page in _pages(lines):
            title = escaped(caption) + (" (continued)" if floats else "")
            floats.append(_float(heading, page, keys, title, footnotes))
    return "\n\\clearpage\n".join(floats)


def _columns(
    header: Sequence[str], rows: Sequence[Sequence[Marked]], keys: int, style: _Style
) -> list[list[_Box]]:
    """Set each column, with its heading first."""
    columns = []
    for at, heading in enumerate(header):
        cells = [_cell(row[at], style) for row in rows]
        words = [len(word) for word in heading.split() if len(word) <= _WORD]
        characters = max([style.heading, *words, *(int(cell.width / 4.5) for cell in cells)])
        lines = textwrap.wrap(heading, characters, break_on_hyphens=False, break_long_words=len(heading) > 24)
        columns.append(
            [_stack([_text(line, _PAGE) for line in lines], "b", "l" if at < keys else "r"), *cells]
        )
    return columns


def _width(columns: Sequence[Sequence[_Box]]) -> float:
    return sum(max(box.width for box in column) + _GAP for column in columns) - _GAP


def _fitting(keys: list[list[_Box]], others: list[list[_Box]]) -> Iterator[list[list[_Box]]]:
    """Divide the other columns among tables that fit."""
    columns = keys
    for column in others:
        if len(columns) > len(keys) and _width([*columns, column]) > _PAGE:
            yield columns
            columns = keys
        columns = [*columns, column]
    yield columns


def _pages(rows: Sequence[Sequence[_Box]]) -> Iterator[list[Sequence[_Box]]]:
    """Divide rows among floats, since a float cannot break."""
    page: list[Sequence[_Box]] = []
    used = 0
    for row in rows:
        lines = max(box.lines for box in row)
        if page and used + lines > _LINES:
            yield page
            page = []
            used = 0
        page.append(row)
        used += lines
    yield page


def _float(
    heading: Sequence[_Box], rows: Sequence[Sequence[_Box]], keys: int, caption: str, footnotes: Sequence[str]
) -> str:
    header, *body = (" & ".join(box.source for box in row) + r" \\" for row in (heading, *rows))
    alignment = "l" * keys + "r" * (len(heading) - keys)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\renewcommand{\arraystretch}{1.1}\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{caption}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        *(rf"\par\smallskip{{\raggedright {escaped(note)}\par}}" for note in footnotes),
        r"\end{table}",
    ]
    return "\n".join(lines)


def _cell(cell: Marked, style: _Style) -> _Box:
    """Set a cell, with a number as a formula."""
    reading = _READING.fullmatch(cell.text)
    number = _NUMBER.fullmatch(cell.text)
    if reading and reading[3]:
        boxes = [_formula(rf"({reading[1]} \pm {reading[2]})"), _formula(rf"\times 10^{{{reading[3]}}}")]
    elif reading:
        boxes = [_formula(reading[1]), _formula(rf"\pm {reading[2]}")]
    elif number:
        boxes = [_formula(rf"{number[1]} \times 10^{{{int(number[2])}}}" if number[2] else cell.text)]
    else:
        boxes = [_text(cell.text, style.longest)]
    if len(boxes) > 1 and not style.stacks:
        boxes = [_formula(" ".join(box.source.strip("$") for box in boxes))]
    if cell.marks:
        source, width, lines = boxes[-1]
        boxes[-1] = _Box(rf"{source}\textsuperscript{{{cell.marks}}}", width + 4 * len(cell.marks), lines)
    return _stack(boxes, "t", "r")


def _formula(source: str) -> _Box:
    shown = re.sub(r"[{}^ ]", "", re.sub(r"\\\w+", "MM", source)).replace("-", "M")
    return _Box(f"${source}$", _length(shown))


def _text(text: str, longest: int) -> _Box:
    length = _length(text)
    if length <= longest:
        return _Box(escaped(text), length)
    pieces = " ".join(map(_breakable, text.split(" ")))
    source = rf"\parbox[t]{{{longest}pt}}{{\raggedright {pieces}\strut}}"
    return _Box(source, longest, int(1.2 * length / longest) + 1)


def _breakable(word: str) -> str:
    """Escape a word, and let a long one break, after its punctuation if it has any."""
    if len(word) <= _WORD:
        return escaped(word)
    return r"\allowbreak{}".join(map(escaped, re.findall(r"\(?[^(,=_]{0,13}.", word)))


def _stack(boxes: Sequence[_Box], anchor: str, alignment: str) -> _Box:
    if len(boxes) < 2:
        return boxes[0] if boxes else _Box("", 0)
    lines = r"\\".join(box.source for box in boxes)
    source = rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{lines}\end{{tabular}}"
    return _Box(source, max(box.width for box in boxes), sum(box.lines for box in boxes))


def _length(text: str) -> float:
    """Estimate the width of some text, a little high."""

    def width(character: str) -> float:
        if not character.isascii():
            return 7 if character in _MATH or character in _LATEX or ord(character) < 0x250 else 40
        if character.isupper() or character in "mw=%&@<>+#":
            return 6.9
        return 3 if character in " .,:;()[]fijlt-" else 4.5 if character.isalpha() else 4.3

    return sum(map(width, text))


def escaped(text: str) -> str:
    """Escape text, so that LaTeX sets it as it is."""
    return "".join(map(_character, unicodedata.normalize("NFC", re.sub(r"-(?=-)", "-\0", text))))


def _character(character: str) -> str:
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
