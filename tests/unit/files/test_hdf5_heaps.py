import subprocess
import sys

import pytest

from tctoolkit import TctError, write_tracks
from tctoolkit.files.hdf5_heaps import check_global_heaps
from tctoolkit.testing.harness import create_sample_tracks

READ_PROGRAM = """
import pathlib, sys, tctoolkit, tctoolkit.files
for read in (tctoolkit.read_tracks, tctoolkit.files.open_netcdf):
    try:
        read(pathlib.Path(sys.argv[1]))
    except tctoolkit.TctError as error:
        print(error)
"""


@pytest.fixture
def tracks_path(tmp_path):
    return write_tracks(create_sample_tracks(), tmp_path / "tracks.nc").path


def zero_heap_bytes(path, offset, byte_count):
    content = bytearray(path.read_bytes())
    start = content.index(b"GCOL") + offset
    content[start : start + byte_count] = bytes(byte_count)
    path.write_bytes(content)


@pytest.mark.parametrize(("offset", "byte_count"), [(16, 16), (19, 64), (100, 512)])
def test_check_global_heaps_rejects_only_zeroed_heap(tracks_path, offset, byte_count):
    check_global_heaps(tracks_path, "tracks.nc")
    zero_heap_bytes(tracks_path, offset, byte_count)
    with pytest.raises(TctError, match=r"tracks\.nc: it is damaged"):
        check_global_heaps(tracks_path, "tracks.nc")


def test_netcdf_readers_reject_zeroed_heap(tracks_path):
    zero_heap_bytes(tracks_path, 100, 512)
    # Only a separate process can be stopped if HDF5 loops.
    command = [sys.executable, "-c", READ_PROGRAM, str(tracks_path)]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert output.count(f"{tracks_path}: it is damaged") == 2
