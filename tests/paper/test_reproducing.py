import contextlib
import html
import io
import tomllib
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
import tomlkit

import cvdist
from cvdist.cli.dispatch import exit_status
from cvdist.paper import reproduce as reproducing
from cvdist.paper.claims import CLAIMS
from cvdist.paper.figures import FIGURES
from cvdist.study.load import load_study
from tests.support import ROOT, command


class Finished(NamedTuple):
    folder: Path
    output: str
    errors: str
    figures: list[str]


def folder_with_other_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work") / "paper-output"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    (folder / "figure-1.png").write_text("mine too")
    return folder


@contextlib.contextmanager
def only_figure_1(folder):
    """Cut the paper down to its first experiment and figure. Drawing them all takes a minute."""
    study = tomllib.loads(reproducing.study_file().read_text("utf-8"))
    first = study["experiments"]["location-assessment"] | {"n": [4, 8]}
    file = folder.parent / "first.toml"
    file.write_text(tomlkit.dumps(study | {"experiments": {"location-assessment": first}}), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reproducing, "study_file", lambda: file)
        patch.setattr(reproducing, "FIGURES", {"figure-1": FIGURES["figure-1"]})
        yield


@pytest.fixture(scope="module")
def whole_paper(tmp_path_factory):
    folder = folder_with_other_files(tmp_path_factory)
    done = command("paper", "--replications", 8, "--workers", 2, cwd=folder.parent, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return Finished(folder, done.stdout, done.stderr, list(FIGURES))


@pytest.fixture(scope="module")
def first_figure(tmp_path_factory):
    folder = folder_with_other_files(tmp_path_factory)
    with (
        only_figure_1(folder),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        status = exit_status(["paper", "--replications", "8", "-o", str(folder)])
    assert status == 0, errors.getvalue()
    return Finished(folder, output.getvalue(), errors.getvalue(), ["figure-1"])


@pytest.fixture(params=["first_figure", pytest.param("whole_paper", marks=pytest.mark.slow)])
def finished(request):
    return request.getfixturevalue(request.param)


def test_every_figure_is_drawn_in_both_formats(finished):
    assert {f"figure-{number}" for number in range(1, 6)} <= FIGURES.keys()
    for stem in finished.figures:
        assert (finished.folder / f"{stem}.png").read_bytes().startswith(b"\x89PNG")
        assert (finished.folder / f"{stem}.pdf").read_bytes().startswith(b"%PDF")


def test_no_library_warns(finished):
    assert "Warning" not in finished.errors


def test_the_claims_are_printed_saved_and_reported_as_undecided(finished):
    folder = finished.folder
    table, report = pd.read_csv(folder / "claims.csv"), (folder / "report.html").read_text(encoding="utf-8")
    assert list(table) == ["claim", "evidence", "verdict"]
    assert list(table["verdict"]) == ["undecided"] * len(CLAIMS)
    for claim in CLAIMS.values():
        assert claim.text in " ".join(finished.output.split())
        assert claim.text in html.unescape(report)


def test_other_files_are_kept(finished):
    folder = finished.folder
    assert (folder / "notes.txt").read_text() == "mine"
    assert (folder / "figure-1.old-1.png").read_text() == "mine too"
    assert "figure-1.old-1.png" in finished.errors


@pytest.mark.slow
def test_a_second_run_may_ask_for_fewer_or_more(whole_paper, monkeypatch):
    folder = whole_paper.folder
    monkeypatch.setattr(reproducing, "FIGURES", {})  # drawing them again would take most of the time
    monkeypatch.setattr(reproducing, "report_page", lambda *_: "")
    for asked, held in ((4, 8), (9, 9)):
        table = cvdist.reproduce(folder, replications=asked, progress=False)
        assert all(table["evidence"].str.endswith(f"a cell has {held}."))
    assert not list(folder.glob("claims.old*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "file"], "is a file"),
        (["-o", "file/below"], "is a file"),
        (["-o", "."], "not a cvdist store"),
        (["--replications", "0"], "replications"),
        (["--workers", "0"], "workers"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "paper.zarr" / "other").mkdir(parents=True)
    before = sorted(tmp_path.rglob("*"))
    status, _, errors = cli("paper", *arguments)
    assert status == 2 and cause in errors
    assert sorted(tmp_path.rglob("*")) == before


def test_the_studies_have_the_papers_counts():
    paper = load_study(reproducing.study_file()).experiments
    figures = ["location-assessment", "location-selection", "ar-assessment", "ar-selection"]
    assert [paper[name].replications for name in figures] == [40_000, 40_000, 10_000, 10_000]
    cluster = load_study(ROOT / "jobs" / "henon-cluster.toml").experiments
    assert {(each.model, each.replications) for each in cluster.values()} == {("henon", 40_000)}
