import os

import pytest

from tctoolkit import TctError, convert, read_tracks, write_tracks
from tctoolkit.testing.harness import create_sample_tracks

TRACKS = create_sample_tracks()


def test_output_paths_expand_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert write_tracks(TRACKS, "~/tracks.csv").path == tmp_path / "home" / "tracks.csv"
    with pytest.raises(TctError, match="also the input"):
        convert("~/tracks.csv", "~/tracks.csv", force=True)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_write_tracks_follows_symbolic_link(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "target.csv")
    write_tracks(TRACKS, tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert len(read_tracks(tmp_path / "target.csv")) == 2


def test_write_tracks_preserves_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(TctError, match="a pipe or a device"):
        write_tracks(TRACKS, tmp_path / "pipe.csv")
    assert (tmp_path / "pipe.csv").is_fifo()


def test_write_tracks_names_parent_that_is_a_file(tmp_path):
    (tmp_path / "parent").touch()
    with pytest.raises(TctError, match="parent is a file"):
        write_tracks(TRACKS, tmp_path / "parent" / "tracks.csv")


def test_write_tracks_rejects_data_frame(tmp_path):
    with pytest.raises(TctError, match="use read_tracks"):
        write_tracks(TRACKS.to_pandas(), tmp_path / "tracks.csv")
