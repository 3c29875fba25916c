"""The process that writes large files."""

import os
import signal
import tempfile
from functools import partial
from pathlib import Path

import pytest

from bot.runs.worker import ATTEMPTS, WorkerFailed, write_apart
from bot.spool import Spool, remove_left_folders, scratch_folder


def copy_or_die(source, tally, kills, output):
    with tally.open("a") as attempts:
        attempts.write(".")
    output.write(source.read())
    output.flush()
    Path(tempfile.gettempdir(), "rows").write_text("left behind")
    if len(tally.read_text()) <= kills:
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("kills", [1, ATTEMPTS])
async def test_a_killed_worker_is_tried_again_and_leaves_no_rows_behind(tmp_path, monkeypatch, kills):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (source := Spool()).append(b"rows")
    writing = write_apart(partial(copy_or_die, source, tmp_path / "tally", kills), [source])
    if kills < ATTEMPTS:
        assert (await writing).read() == b"rows"
    else:
        with pytest.raises(WorkerFailed):
            await writing
    assert [path.name for path in tmp_path.iterdir()] == ["tally"]


async def test_an_error_in_the_worker_is_named():
    with pytest.raises(WorkerFailed, match="TypeError"):
        await write_apart(int, [])


def test_a_folder_that_a_killed_bot_left_is_removed_and_one_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder() as left, scratch_folder() as in_use:
        Path(left, "rows").write_text("left behind")
        os.utime(left, (0, 0))
        remove_left_folders()
        assert list(tmp_path.iterdir()) == [Path(in_use)]
