"""Mutated files give valid tracks or a `TctError`, never another exception."""

import gzip
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
from netCDF4 import Dataset

from tctoolkit import TctError, read_tracks, write_tracks
from tctoolkit.reading import read_forecasts, read_sites
from tctoolkit.tracks.layouts import METADATA_KEYS
from tests.unit.reading import samples

MUTATION_TOKENS = [
    *[",", ";", "\t", '"', "'", "-", ".", ":", "/", "#", "=", "0", "9", "N", "S", "W", "e"],
    *[
        "",
        " ",
        "\n",
        "\r",
        "\0",
        "é",
        "٣",
        "²",
        "{",
        "nan",
        "inf",
        "1e400",
        "1e30",
        "-999",
        "9" * 25,
        "1,5",
        "NA",
    ],
    *[
        "2001",
        "0000",
        "31/02/2001",
        "1/2/03",
        "24:61",
        "AL412001",
        "BEST",
        "CARQ",
        "lat",
        "time",
        "year",
        "date",
    ],
]
ATTRIBUTE_VALUES = [
    "",
    "obs",
    "trajectory",
    "trajectory_id",
    "time",
    "latitude",
    "360_day",
    "m s-1",
    "days since 1-1-1",
    "x since y",
]
SETTINGS = {name: {"radii": True} for name in ("hurdat2", "atcf", "ibtracs")}


def create_samples(directory):
    catalogue = samples.read_content(directory, samples.STORM)
    native_paths = {
        f"native{suffix}": write_tracks(catalogue, directory / f"native{suffix}").path
        for suffix in (".csv", ".parquet", ".nc")
    }
    texts = {
        "hurdat2": samples.HURDAT2,
        "b-deck": samples.B_DECK,
        "a-deck": samples.A_DECK,
        "ibtracs": samples.IBTRACS,
        "bom": samples.BOM,
        "storm": samples.STORM,
        "table": samples.TABLE,
        "european": (samples.CASES / "table_european.csv").read_text(),
        "parts": "Name,Year,Month,Day,Hour,Lat,Lon,MSLP\n" + "A,2001,9,13,0600,22°06'N,76.4W,996\n" * 3,
        "typed": "Name,Date,Time,TZ,Lat,NS,Lon,,Wind\n"
        + "A,13 Sep 2001,6 pm,UTC,22,S,76,W,50 mph\n" * 2
        + ",14 Sep 2001,0 am,,23,S,77,W,60 mph\n",
        "sites": "name,lat,lon,policy\nMiami,25.8N,80.2W,007\nSuva,18.1S,178.4E,8\n",
    }
    files = native_paths | {"ibtracs.nc": samples.write_ibtracs(directory / "ibtracs.nc")}
    contents = {name: text.encode() for name, text in texts.items()} | {
        "gzip": gzip.compress(samples.TABLE.encode(), mtime=0)
    }
    return contents | {name: path.read_bytes() for name, path in files.items()}


def mutate_bytes(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        offset, token = rng.randrange(len(content) + 1), rng.choice(MUTATION_TOKENS).encode()
        fields, lines = re.split(rb"([,;\n])", content), content.split(b"\n")
        fields[2 * rng.randrange(len(fields) // 2 + 1)] = token
        lines[rng.randrange(len(lines))] = rng.choice([b"", *lines])
        content = rng.choices(
            [
                b"".join(fields),
                b"\n".join(lines),
                content[:offset] + token + content[offset + rng.randrange(4) :],
                content[:offset] + rng.randbytes(1) + content[offset + 1 :],
                content[:offset],
            ],
            [5, 2, 4, 1, 1] if b"\0" not in content[:64] else [0, 0, 1, 20, 1],
        )[0]
    return content


def mutate_netcdf(path, rng):
    """Damage to the bytes of HDF5 would test that library, not the reader."""
    with Dataset(path, "a") as file:
        for _ in range(rng.choice([1, 1, 3])):
            variable = rng.choice(list(file.variables.values()))
            key = rng.choice(
                ["units", "calendar", "standard_name", "cf_role", "sample_dimension", "instance_dimension"]
            )
            value = rng.choice([*ATTRIBUTE_VALUES, 3, -1.5])
            match rng.randrange(4):
                case 0:
                    variable.setncattr(key, value)
                case 1:
                    file.setncattr(rng.choice(METADATA_KEYS), value)
                case 2:
                    name = rng.choice(
                        ["year", "date", "name", "wind", "usa_pres", "usa_r50", "lat", "time", "other"]
                    )
                    if name not in file.variables:
                        file.renameVariable(variable.name, name)
                case 3 if np.dtype(variable.dtype).kind in "if":
                    extreme_values = [
                        0,
                        -1,
                        1000,
                        2**31 - 1,
                        *[np.nan, np.inf, 1e30] * (variable.dtype.kind == "f"),
                    ]
                    variable[tuple(map(rng.randrange, variable.shape))] = rng.choice(extreme_values)


def write_mutated_file(name, content, path, rng):
    path.write_bytes(content if name.endswith(".nc") else mutate_bytes(content, rng))
    if name.endswith(".nc"):
        mutate_netcdf(path, rng)


def is_accepted(name, path):
    """Read the file, and assert that the result is valid or that the error names the file."""
    try:
        if name == "sites":
            assert (read_sites(path)["lat"].abs() <= 90).all()
            return True
        tracks = read_tracks(path, settings=SETTINGS)
        if name == "a-deck":
            assert not (read_forecasts(path)["lat"].abs() > 90).any()
    except TctError as error:
        message = str(error)
    else:
        assert (np.abs(tracks.lat) <= 90).all()
        assert (np.abs(tracks.lon) <= 180).all()
        assert not ((tracks.wind_kt < 0) | (tracks.wind_kt > 250) | (tracks.pressure_hpa < 800)).any()
        assert (np.diff(tracks.time).astype(int) > 0)[np.diff(tracks.storm_index) == 0].all()
        assert len(set(tracks.storm_id)) == len(tracks)
        return True
    assert message.startswith(str(path))
    return False


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_read_tracks_returns_valid_tracks_or_names_file_for_mutated_input(tmp_path):
    rng = random.Random(0)
    for name, content in create_samples(tmp_path).items():
        (tmp_path / "intact").write_bytes(content)
        assert is_accepted(name, tmp_path / "intact"), name
        accepted_count = 0
        for _ in range(25):
            write_mutated_file(name, content, tmp_path / "mutated", rng)
            accepted_count += is_accepted(name, tmp_path / "mutated")
        # Many mutations hit unused or repairable cells, so a reader that refuses them all is too strict.
        assert accepted_count > 0 or name == "gzip", name  # its CRC detects every mutation


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_read_tracks_rejects_infinite_position_without_runtime_warning(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "name,time,lat,lon\nA,2001-09-13 12:00,22,-76\n,2001-09-13 18:00,23,1e400\n"
    )
    with pytest.raises(TctError, match="line 3"):
        read_tracks(path)


def run_fuzzer(directory, seconds_per_sample, seed):
    """Usage: python -m tests.unit.reading.test_fuzz CPU_SECONDS_PER_SAMPLE SEED"""
    for name, content in create_samples(directory).items():
        rng, deadline, count, failure_locations = (
            random.Random(seed),
            time.process_time() + seconds_per_sample,
            0,
            set(),
        )
        while time.process_time() < deadline:
            write_mutated_file(name, content, directory / "mutated", rng)
            count += 1
            try:
                is_accepted(name, directory / "mutated")
            except Exception as error:
                if (
                    location := "".join(traceback.format_tb(error.__traceback__)[-3:])
                ) not in failure_locations:
                    print(location, repr(error), (directory / "mutated").read_bytes()[:1500])
                failure_locations.add(location)
        print(f"{name}: {count:,} files, {len(failure_locations)} failures", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as scratch:
        run_fuzzer(Path(scratch), *map(int, sys.argv[1:]))
