"""Every example in the README and docs/ is run or planned, and so is every study in jobs/."""

import doctest
import functools
import linecache
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cvdist
from cvdist.cli import build_app
from cvdist.metrics.registry import METRICS
from cvdist.runner.jobs.profile import load_profile
from cvdist.schemes.final import FINAL
from cvdist.schemes.intervals import INTERVALS
from cvdist.schemes.registry import SCHEMES
from cvdist.schemes.significance import TESTS
from cvdist.sources.registry import SOURCES
from cvdist.statistics.definitions import STATISTICS
from cvdist.study.load import load_study
from tests.support import ROOT, study

SITE_INDEX = ROOT / "docs/index.md"  # holds only directives of Sphinx
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").rglob("*.md")) - {SITE_INDEX})]
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
SLOW = {"advice.md", "explorer.md", "gallery.md", "henon-cluster.toml", "paper.toml"}
SLOW |= {guide.name for guide in GUIDES}


def marked(paths):
    return [pytest.param(p, id=p.name, marks=[pytest.mark.slow] if p.name in SLOW else []) for p in paths]


@pytest.fixture(scope="module")
def results(run, tmp_path_factory):
    store = tmp_path_factory.mktemp("docs") / "store"
    run(study(n=[10, 25], candidates=["pruned", "full"], sweep={"w0": [0, 0.2, 0.4]}), store)
    return store


@pytest.fixture
def desk(tmp_path, monkeypatch, results, quick_trials):
    """A working folder with the files that the examples speak of."""
    for folder in ("jobs", "deploy"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "jobs/first.toml", tmp_path / "study.toml")
    shutil.copy(ROOT / "deploy/profiles/slurm.toml", tmp_path / "cluster.toml")
    shutil.copytree(results, tmp_path / "results.zarr")
    X = np.random.default_rng(0).standard_normal((120, 4))
    pd.DataFrame(X[:40], columns=list("abcd")).to_csv(tmp_path / "shao1993_design.csv", index=False)
    homes = pd.DataFrame({"area": X[:, 0], "age": X[:, 1], "price": X[:, :3].sum(axis=1)})
    homes.to_csv(tmp_path / "homes.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cvdist, "advise", functools.partial(cvdist.advise, replications=8))


def try_toml(text):
    table = tomllib.loads(text)
    if "scheduler" in table:
        assert load_profile(table).jobs
    else:
        alone = {"replications": 1, "experiments": {"e": {"model": "linear", "n": 30} | table}}
        assert cvdist.plan(table if "experiments" in table else alone).cells


def try_python(text, scope, monkeypatch):
    with monkeypatch.context() as patch:
        if "cluster" in text:  # planned here; tests/runner runs such calls on Slurm
            for name in ("submit", "run"):
                patch.setattr(cvdist, name, lambda study, store, cluster: cvdist.plan(study, cluster=cluster))
            patch.setattr(cvdist, "cancel", lambda store: None)
        cell = f"<cell {hash(text)}>"  # as in a notebook, where a class's source can be found
        patch.setitem(linecache.cache, cell, (len(text), None, text.splitlines(True), cell))
        exec(compile(text, cell, "exec"), scope)


def shortened(arguments):
    """A command's arguments, with few replications if it simulates."""
    if arguments[0] not in ("advise", "run"):
        return arguments
    if "--replications" in arguments:
        place = arguments.index("--replications")
        arguments = arguments[:place] + arguments[place + 2 :]
    return [*arguments, "--replications", 32]


def try_commands(text, cli):
    """Commands that wait, take minutes or need a cluster are only parsed, with those that depend on them."""
    for line in text.replace("\\\n", " ").splitlines():
        words = (
            shlex.split(line.removeprefix("$ "), comments=True) if "cvdist" in line or "make" in line else []
        )
        if words[:1] == ["make"]:
            subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)
        elif words[:1] == ["cvdist"]:
            build_app().parse_args(words[1:], exit_on_error=False, print_error=False)
            lacks_store = words[2:] and words[2].endswith(".zarr") and not Path(words[2]).exists()
            if not lacks_store and not {"--cluster", "--scheduler", "paper", "explore", "size"} & set(words):
                status, _, errors = cli(*shortened(words[1:]))
                assert status == 0, errors


@pytest.mark.parametrize("page", marked(PAGES))
def test_examples(page, desk, cli, monkeypatch):
    scope = {"cvdist": cvdist, "__name__": "__main__"}
    for language, text in re.findall(r"```(\w*)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        assert language in ("toml", "python", "sh", "text")
        if language == "toml":
            try_toml(text)
        elif language == "python":
            try_python(text, scope, monkeypatch)
        elif language == "sh":
            try_commands(text, cli)
        else:
            try_commands("\n".join(re.findall(r"^\$ .*", text, re.MULTILINE)), cli)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_shows_its_study_file(page):
    text = page.read_text(encoding="utf-8")
    path = re.search(r"This is \[`(.*?)`\]", text).group(1)
    assert f"```toml\n{(ROOT / path).read_text(encoding='utf-8')}```" in text


def test_the_docstrings_examples_run(tmp_path, monkeypatch, quick_trials):
    """They run in the order of the API's page, so that one may read the store of an earlier one."""
    monkeypatch.chdir(tmp_path)
    listed = re.findall(r":: cvdist\.(\w+)", (ROOT / "docs/api.rst").read_text(encoding="utf-8"))
    assert set(listed) == set(dir(cvdist)) - {"__version__"}
    runner = doctest.DocTestRunner(verbose=False)
    for name in listed:
        for example in doctest.DocTestFinder().find(
            getattr(cvdist, name), name, extraglobs={"cvdist": cvdist}
        ):
            runner.run(example)
    assert runner.tries
    assert not runner.failures


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("studies.md", SOURCES),
        ("metrics.md", METRICS),
        ("schemes.md", [*SCHEMES.keys() - {FINAL}, *INTERVALS, *TESTS]),
        ("method.md", STATISTICS),
    ],
    ids=["models", "metrics", "schemes", "statistics"],
)
def test_the_reference_has_a_row_for_every_registered_name(page, names):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    first_column = " ".join(re.findall(r"^\|([^|]*)\|", text, re.MULTILINE))
    missing = [
        name for name in names if f"`{name}`" not in first_column and f'`"{name}"`' not in first_column
    ]
    assert not missing


@by_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("path", marked(sorted((ROOT / "jobs").glob("*.toml"))))
def test_every_job_can_be_planned(path):
    plan = cvdist.plan(path)
    assert plan.experiments.keys() == load_study(path).experiments.keys()
    assert all(cost.cells and cost.cpu_seconds for cost in plan.experiments.values())


def test_every_public_name_exists_and_is_in_the_docs():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name in set(cvdist.__all__) - {"__version__"}:
        assert getattr(cvdist, name).__doc__
        assert re.search(rf"`(cvdist\.)?{name}\b", manual), name
