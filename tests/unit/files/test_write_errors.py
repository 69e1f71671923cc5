"""A failed write names the final file and preserves the earlier result."""

import errno
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tctoolkit import files, read_tracks, write_tracks
from tctoolkit.api.run_context import RunContext
from tctoolkit.files.weights import save_weights
from tctoolkit.geo.geojson import write_features

NOISE = np.random.default_rng(0).random((60, 60))
AXIS = np.arange(60.0)
WRITERS = {
    "map.tif": lambda path: files.write_geotiff({"wind": NOISE}, AXIS, AXIS, 1.0, path),
    "sites.csv": lambda path: files.write_csv(pd.DataFrame({"wind": NOISE.ravel()}), path),
    "scores.json": lambda path: files.write_json(NOISE, path),
    "map.geojson": lambda path: write_features([], path, noise=NOISE),
    "weights.safetensors": lambda path: save_weights(path, "toy", 1, {"noise": NOISE}),
}


@contextmanager
def limit_file_size(max_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("name", WRITERS)
def test_run_names_the_failed_file_and_keeps_the_earlier_result(tmp_path, name):
    def run_writer():
        with RunContext("hazard", tmp_path, seed=0, settings=None) as run:
            WRITERS[name](run.reserve_path(name))

    run_writer()
    expected = read_files(tmp_path)
    with pytest.raises(OSError, match="write failed: File too large") as caught, limit_file_size(8192):
        run_writer()
    assert caught.value.filename == str(tmp_path / name)
    assert read_files(tmp_path) == expected


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".parquet", ".geojson", ".txt"])
def test_write_tracks_names_the_failed_file(tmp_path, suffix):
    tracks, path = read_tracks("bundled", seasons="2020:2020"), tmp_path / f"tracks{suffix}"
    path.write_bytes(b"earlier")
    with pytest.raises(OSError, match="write failed") as caught, limit_file_size(8192):
        write_tracks(tracks, path, force=True)
    assert caught.value.filename == str(path)
    assert read_files(tmp_path) == {path.name: b"earlier"}


def test_convert_names_the_failed_workbook(tmp_path):
    # XlsxWriter leaves its temporary files open after a failure, so it runs in another process.
    path = tmp_path / "tracks.xlsx"
    command = [Path(sys.executable).with_name("tct"), "convert", "bundled", path, "--storm=2005236N23285"]
    with limit_file_size(4096):
        process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.stderr == f"Error: {path}: write failed: File too large\n"
    assert not read_files(tmp_path)


def test_write_tracks_does_not_blame_permissions_when_netcdf_cannot_create_the_file(tmp_path):
    tracks = read_tracks("bundled", seasons="2020:2020")
    with pytest.raises(OSError, match=r"check the free disk space.*tracks\.nc"), limit_file_size(0):
        write_tracks(tracks, tmp_path / "tracks.nc")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs the Linux device /dev/full")
def test_write_geotiff_reports_a_full_disk():
    with pytest.raises(OSError, match="write failed: No space left on device: '/dev/full'"):
        WRITERS["map.tif"](Path("/dev/full"))


def test_run_names_its_directory_for_a_write_error_without_a_filename(tmp_path):
    with (
        pytest.raises(OSError, match="No space") as caught,
        RunContext("hazard", tmp_path, seed=0, settings=None),
    ):
        raise OSError(errno.ENOSPC, "from a plugin")
    assert caught.value.filename == str(tmp_path)


def test_name_write_errors_passes_on_an_error_about_another_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"input\.csv"), files.name_write_errors(tmp_path / "out.nc"):
        (tmp_path / "input.csv").read_bytes()
