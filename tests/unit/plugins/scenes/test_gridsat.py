import time

import netCDF4
import numpy as np
import pytest

from benchmarks.archives import MockArchiveServer, write_gridsat
from tctoolkit import TctError
from tctoolkit.scene import open_scenes
from tests.storms import make_storm
from tests.unit.scene.helpers import assert_shows_cone, create_cone_frames, open_scene_at

ANTIMERIDIAN_STORM = make_storm([-15, -16], [179.5, -179.8], start="2016-02-20", wind_kt=120)
FIRST_FIX = ANTIMERIDIAN_STORM.time[0], -15, 179.5


@pytest.fixture(scope="module")
def simulated_scene():
    return open_scenes(ANTIMERIDIAN_STORM, settings={"simulated": {"channel": "water-vapour"}})[0]


@pytest.fixture
def server(simulated_scene, tmp_path, monkeypatch):
    monkeypatch.setenv("TCT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with MockArchiveServer(simulated_scene, tmp_path).run_in_background() as running_server:
        yield running_server


def open_remote_scene(server):
    return open_scenes(ANTIMERIDIAN_STORM, "gridsat", settings={"gridsat": {"url": server.url}})[0]


def assert_same_image(scene, simulated_scene):
    actual, expected = (source.sample(*FIRST_FIX, channels=["image"]) for source in (scene, simulated_scene))
    assert np.abs(actual.values - expected.values).mean() < 0.5
    assert actual.faults.tolist() == [""]


@pytest.mark.parametrize("name", [None, "renamed"])
def test_gridsat_reads_full_size_file_across_antimeridian(simulated_scene, tmp_path, name):
    path = write_gridsat(simulated_scene, ANTIMERIDIAN_STORM.time[0], tmp_path)
    path.rename(tmp_path / (name or path.name))
    assert_same_image(open_scenes(ANTIMERIDIAN_STORM, tmp_path)[0], simulated_scene)


def test_gridsat_uses_available_channel_unless_another_is_set():
    crop = create_cone_frames((20, 130)).rename(image="irwin_cdr")
    assert_shows_cone(open_scene_at((20, 130), crop), (20, 130))
    with pytest.raises(TctError, match="it has no irwvp"):
        open_scene_at((20, 130), crop, settings={"gridsat": {"channel": "irwvp"}})


def test_gridsat_masks_fill_and_out_of_range_values(simulated_scene, tmp_path):
    with netCDF4.Dataset(write_gridsat(simulated_scene, ANTIMERIDIAN_STORM.time[0], tmp_path), "a") as file:
        file.set_auto_maskandscale(False)
        file["irwvp"][0, 700:900, :150] = file["irwvp"][0, 700:900, -150:] = 20000
    assert (
        open_scenes(ANTIMERIDIAN_STORM, tmp_path)[0]
        .detect_faults(ANTIMERIDIAN_STORM.time[0], -15, [179.5, 100])
        .tolist()
        == ["missing"] * 2
    )
    assert_same_image(
        open_scenes(ANTIMERIDIAN_STORM, tmp_path, settings={"gridsat": {"channel": "irwin_cdr"}})[0],
        simulated_scene,
    )


def test_gridsat_downloads_only_sampled_frames_once(server, simulated_scene):
    assert (
        open_remote_scene(server)
        .covers(ANTIMERIDIAN_STORM.time[-1] + np.timedelta64(9, "D"), -40, -150)
        .all()
    )
    assert server.requested_paths == []
    for _ in range(2):
        assert_same_image(open_remote_scene(server), simulated_scene)
    assert server.requested_paths == ["/2016/GRIDSAT-B1.2016.02.20.00.v02r01.nc"]


def test_gridsat_retries_failed_download(server, simulated_scene):
    server.pending_failures = ["unavailable", "truncated"]
    assert_same_image(open_remote_scene(server), simulated_scene)
    assert len(server.requested_paths) == 3


def test_gridsat_treats_absent_file_as_missing_frame(server):
    server.pending_failures = ["not_found"]
    assert open_remote_scene(server).detect_faults(
        ANTIMERIDIAN_STORM.time[[0, 0, 1]], -15, 179.5
    ).tolist() == [
        "missing",
        "missing",
        "",
    ]


@pytest.mark.parametrize("failures", [["truncated"] * 9, ["error_page"]])
def test_gridsat_removes_failed_download(server, tmp_path, failures):
    server.pending_failures = list(failures)
    with pytest.raises(TctError, match="could not download"):
        open_remote_scene(server).sample(*FIRST_FIX)
    assert list((tmp_path / "cache/gridsat").iterdir()) == []
