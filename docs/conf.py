"""Settings of Sphinx, with which `make docs` builds the manual as a site."""

import re
from pathlib import Path

import cvdist

DOCS = Path(__file__).parent

project = "cvdist"
release = cvdist.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

default_role = "code"  # docstrings put code between single backticks
autodoc_member_order = "bysource"
autodoc_typehints = "none"
myst_heading_anchors = 3

html_theme = "furo"
html_title = f"cvdist {release}"
html_show_copyright = False
html_copy_source = False


def adapt_page(app, name, source):
    """Start the site with the README, and unlink what only the repository can show.

    Sphinx offers a linked file outside docs/ for download, but not a folder or a Markdown page.
    """
    if name == "index":
        readme = (DOCS.parent / "README.md").read_text("utf-8")
        from_docs = re.sub(r"\]\((?!http)", "](../", readme).replace("](../docs/", "](")
        source[0] = f"{from_docs}\n{source[0]}"

    def unlink(link):
        target = ((DOCS / name).parent / link["path"]).resolve()
        is_outside_page = target.suffix == ".md" and not target.is_relative_to(DOCS)
        if target.is_dir() or (is_outside_page and target.exists()):
            return link["text"]
        return link[0]

    source[0] = re.sub(r"\[(?P<text>[^][]*)\]\((?P<path>\.\./[^)#]*)\)", unlink, source[0])


def setup(app):
    app.connect("source-read", adapt_page)
