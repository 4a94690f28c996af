import errno
import os

import pytest

from phraseattn.model.atomic import atomic_file, write_atomically


@pytest.mark.parametrize("name", ["absent/out.txt", "folder", "file/out.txt", "n" * 300])
def test_a_failed_write_names_the_users_file(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(OSError) as failure:
        write_atomically(tmp_path / name, b"text")
    assert (failure.value.filename, failure.value.filename2) == (str(tmp_path / name), None)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder"]


def test_a_full_disk_names_the_file_and_keeps_its_old_content(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / ("đ" * 127)  # the longest name that most file systems allow
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as failure:
        write_atomically(path, b"new")
    assert (failure.value.filename, path.read_bytes(), [*tmp_path.iterdir()]) == (str(path), b"old", [path])


def test_an_error_about_another_file_keeps_that_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), atomic_file(tmp_path / "out") as file:
        file.write((tmp_path / "input").read_bytes())
