import errno
import os

import pytest

from cvdist import RunError
from cvdist.paper.publishing import publish


@pytest.fixture
def write(tmp_path_factory, tmp_path):
    def write(text):
        staging = tmp_path_factory.mktemp("staging")
        (staging / "report.html").write_text(text)
        publish(staging, tmp_path)
        return {path.name: path.read_text() for path in tmp_path.glob("report*") if path.is_file()}

    return write


def test_an_earlier_result_is_replaced(write):
    write("first")
    assert write("second") == {"report.html": "second"}


def test_foreign_and_edited_files_are_kept(write, tmp_path, caplog):
    (tmp_path / "report.html").write_text("mine")
    write("first")
    (tmp_path / "report.html").write_text("edited")
    assert write("second") == {
        "report.html": "second",
        "report.old-1.html": "mine",
        "report.old-2.html": "edited",
    }
    assert "kept as report.old-2.html" in caplog.text


def test_a_folder_in_the_way_is_kept(write, tmp_path):
    (tmp_path / "report.html" / "inner").mkdir(parents=True)
    assert write("first") == {"report.html": "first"}
    assert (tmp_path / "report.old-1.html" / "inner").is_dir()


def test_a_file_that_is_held_open_is_named_and_the_others_are_written(
    tmp_path_factory, tmp_path, monkeypatch
):
    staging, real = tmp_path_factory.mktemp("staging"), os.replace
    for name in ("figure-1.pdf", "report.html"):
        (staging / name).write_text("new")

    def as_on_windows(source, target):
        if str(target).endswith(".pdf"):
            raise PermissionError(errno.EACCES, "Access is denied")
        real(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(RunError, match=r"figure-1\.pdf \(Access is denied\)\. Close"):
        publish(staging, tmp_path)
    assert (tmp_path / "report.html").read_text() == "new"
