"""One group, class or category that a table spells in several ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvdist.errors import InputError, counted
from cvdist.tables.cells import Cells, fold
from cvdist.tables.column import Column

_PLAIN_MARKS = str.maketrans("\u2010\u2011\u2013\u2014\u2212\u2018\u2019", "-----''")
_WHOLE_NUMBER = re.compile(r"\+?(-?)0*(\d+?)(?:[.,]00?)?")
_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # the one in "1 12" tells it from "11 2"
_JOINER = re.compile(r"(?<=[^\W\d_])[-_.](?=[^\W_])|(?<=\d)[-_.](?=[^\W\d_])")
_PADDING = re.compile(r"(?<![\d.,])0+(?=\d)")
_SHORT_CODE = re.compile(r"(?!no$|ok$)[a-z]{1,2}|(?:([a-z])\1)+")  # as in Aa and aa, where case matters
_PAIRS_OF_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


def unify_categories(cells: Cells, column: Column) -> Column:
    """Return the classes or categories with one spelling each, and note what was joined."""
    present = {fold(each) for each in column.categories} - set(column.absent)
    holds_answers = present in _PAIRS_OF_ANSWERS

    def key(text: str) -> str:
        plain = _plain(text)
        is_code = _SHORT_CODE.fullmatch(plain) and not holds_answers
        return text if is_code else plain

    unified = _unify(cells, column, key)
    _note_near_twins(cells, unified)
    return unified


def unify_groups(cells: Cells, column: Column) -> Column:
    """Return the groups with one spelling each, and note what was joined.

    Groups are joined more readily than categories, since a group that is split leaks into its own test set.
    """
    for positions in _twins(column, fold):
        first, second = (column.categories[i] for i in positions[:2])
        if _SHORT_CODE.fullmatch(fold(first)):
            raise InputError(
                f"{cells.file}, column {column.name!r}: {first!r} and {second!r} may be one group or two. "
                "Spell each group in one way, with names that differ in more than letter case."
            )
    return _unify(cells, column, _loose)


def _plain(text: str) -> str:
    """Return text without letter case, spaces, invisible marks, a full stop, or a whole number's zeros."""
    plain = fold(text)
    if not plain.isascii():
        plain = "".join(each for each in plain if unicodedata.category(each) != "Cf").translate(_PLAIN_MARKS)
    plain = _SPACE.sub("", plain).rstrip(".,;") or plain
    number = _WHOLE_NUMBER.fullmatch(plain)
    return number[1] + number[2] if number else plain


def _loose(text: str) -> str:
    """Return the plain text without accents, joiners or padding, so that P-07 is p7."""
    letters = unicodedata.normalize("NFD", _plain(text))
    unaccented = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", letters)
    return _PADDING.sub("", _JOINER.sub("", unaccented))


def _twins(column: Column, key: Callable[[str], str]) -> list[list[int]]:
    """Return the positions of each set of categories that share a key."""
    by_key = defaultdict(list)
    for position, category in enumerate(column.categories):
        if category.casefold() not in column.absent:
            by_key[key(category)].append(position)
    return [positions for positions in by_key.values() if len(positions) > 1]


def _unify(cells: Cells, column: Column, key: Callable[[str], str]) -> Column:
    """Give each set of twins its commonest spelling."""
    twins = _twins(column, key)
    if not twins:
        return column
    counts = np.bincount(column.values, minlength=len(column.categories))
    chosen = np.arange(len(column.categories))
    for positions in twins:
        chosen[positions] = positions[np.argmax(counts[positions])]
    first, second = (column.categories[i] for i in twins[0][:2])
    others = f", and joined the spellings of {counted(len(twins) - 1, 'other value')}" if twins[1:] else ""
    cells.notes.append(f"In {column.name!r}, read {first!r} and {second!r} as one value{others}.")
    return replace(column, values=chosen[column.values]).take(slice(None))


def _note_near_twins(cells: Cells, column: Column) -> None:
    twins = _twins(column, _loose)
    if twins:
        first, second = (column.categories[i] for i in twins[0][:2])
        cells.notes.append(f"In {column.name!r}, {first!r} and {second!r} count as different values.")
