"""A pipe can be read only once, although a command may open its source several times."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from tctoolkit import read_tracks, write_tracks
from tctoolkit.files.compression import cache_pipes
from tctoolkit.reading import read_forecasts
from tests.unit.pipelines.hazard.catalogues import make_ranked_catalogue
from tests.unit.reading import samples


@pytest.fixture
def create_pipe(request):
    def write_to_pipe(content):
        read_descriptor, write_descriptor = os.pipe()
        request.addfinalizer(lambda: os.close(read_descriptor))
        with os.fdopen(write_descriptor, "wb") as stream:
            stream.write(content)
        return f"/dev/fd/{read_descriptor}"

    return write_to_pipe


def test_cache_pipes_gives_tracks_and_forecasts_from_one_pipe(create_pipe, tmp_path):
    (path := tmp_path / "a.dat").write_text(samples.A_DECK)
    pipe = create_pipe(path.read_bytes())
    with cache_pipes():
        tracks, forecasts = read_tracks(pipe), read_forecasts(pipe)
    assert tracks.lat.tolist() == read_tracks(path).lat.tolist()
    assert len(forecasts) == len(read_forecasts(path)) > 0


def test_read_tracks_joins_catalogues_from_pipes(create_pipe, tmp_path):
    paths = [
        write_tracks(
            replace(make_ranked_catalogue(lon=lon).select([0]), complete_area=None), tmp_path / f"{lon}.csv"
        ).path
        for lon in (-50, -51)
    ]
    tracks = read_tracks([create_pipe(path.read_bytes()) for path in paths])
    assert (tracks.years, tracks.storms["year"].tolist()) == (600, [1, 301])


def test_run_track_reads_tracks_from_a_pipe(tct, create_pipe):
    Path("tracks.txt").write_text(samples.HURDAT2)
    for source, directory in (("tracks.txt", "file"), (create_pipe(samples.HURDAT2.encode()), "pipe")):
        result = tct(
            "run", "track", "--predictor", "stay", "--tracks", source, "--no-report", "--out", directory
        )
        assert result.status == 0, result.err
    expected, actual = (
        [path.read_text() for path in sorted(Path(name).glob("*.csv"))] for name in ("file", "pipe")
    )
    assert actual == expected != []
