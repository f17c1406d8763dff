"""A user's file is replaced whole or not at all."""

import contextlib
import os
import resource
import stat

import pytest

import cvdist
from cvdist.atomic import replacing, write_file
from cvdist.viz.report import page


@contextlib.contextmanager
def room_for(size):
    """The system refuses to write more than this to a file, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_report_that_does_not_fit_keeps_the_old_one(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "report_page", lambda *_, **__: "new" * 1000)
    target = tmp_path / "report.html"
    target.write_text("old")
    with pytest.raises(OSError) as caught, room_for(100):
        cvdist.report("any.zarr", target)
    assert caught.value.filename == str(target)
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"


def test_ctrl_c_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "table.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_link_and_permissions_are_kept(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    write_file(link, "γ")
    assert link.is_symlink() and private.read_bytes() == "γ".encode()
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(tmp_path / "pipe", b"text")
        assert reader.read() == b"text"
