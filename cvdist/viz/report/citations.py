"""Citing the works in references.bib."""

import re
from collections.abc import Sequence

from cvdist import words
from cvdist.viz.view import markup


class Citations:
    """The entries of references.bib, and which of them have been cited."""

    def __init__(self) -> None:
        entries = markup.text("report/references.bib").strip().split("\n\n")
        self._entries = {re.split("[{,]", entry)[1]: entry for entry in entries}
        self._cited: dict[str, str] = {}

    def cite(self, text: str, keys: Sequence[str]) -> str:
        """Add to a text the citations of those works that have not been cited yet."""
        new = {key: self._entries[key] for key in keys if key not in self._cited}
        self._cited |= new
        return f"{text} ({'; '.join(map(_author_year, new.values()))})" if new else text

    def bibtex(self) -> str:
        return "\n\n".join(self._cited.values())


def _author_year(entry: str) -> str:
    fields = dict(re.findall(r"(\w+) = \{(.*)\}", entry))
    names = [name.partition(",")[0] for name in fields["author"].split(" and ")]
    authors = words.listing(names) if len(names) < 3 else f"{names[0]} et al."
    return f"{authors} {fields['year']}"
