import gc
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr

from tctoolkit import TctError, Tracks, read_tracks
from tctoolkit.scene import SceneQuery, open_scenes, query_scene
from tctoolkit.scene.datasets import dataset_layer
from tctoolkit.testing import check_plugin
from tests.storms import make_storm
from tests.unit.scene.helpers import (
    START_TIME,
    TIME_STEP,
    assert_shows_cone,
    create_cone_frames,
    open_scene_at,
)

CENTER, OTHER_CENTER = (20, 130), (-12, -170)


def test_open_scenes_assigns_files_by_time_and_position(tmp_path):
    later_start = START_TIME + np.timedelta64(200, "D")
    (tmp_path / "nested").mkdir()
    create_cone_frames(CENTER).to_netcdf(tmp_path / "a.nc")
    create_cone_frames(OTHER_CENTER, 0.2, frame_count=3).to_netcdf(tmp_path / "nested/no suffix")
    create_cone_frames(CENTER, start=later_start).to_netcdf(tmp_path / "c.nc")
    (tmp_path / "tracks.csv").write_text("not imagery")
    make_storm(*CENTER).to_xarray().to_netcdf(tmp_path / "tracks.nc")
    (tmp_path / "._a.nc").write_text("AppleDouble metadata")
    tracks = Tracks.concat(
        [
            make_storm(*CENTER),
            make_storm(*OTHER_CENTER),
            make_storm(*CENTER, start=later_start),
            make_storm(0, 0),
        ]
    )
    scenes = open_scenes(tracks, tmp_path)
    assert [len(scene.times) for scene in scenes] == [2, 3, 2, 0]
    assert_shows_cone(scenes[1], OTHER_CENTER)
    assert not any(scene.simulated for scene in scenes)
    assert [len(scene.times) for scene in open_scenes(tracks, str(tmp_path / "[a]*.nc"))] == [2, 0, 0, 0]


def test_open_scenes_adds_reanalysis_at_image_times():
    scene = open_scene_at(CENTER, create_cone_frames(CENTER), "simulated")
    assert (len(scene.times), len(scene.channels), scene.simulated) == (2, 4, True)
    assert_shows_cone(scene, CENTER)


def test_open_scenes_omits_reanalysis_for_storms_without_imagery():
    scenes = open_scenes(
        Tracks.concat([make_storm(*CENTER), make_storm(*OTHER_CENTER)]),
        create_cone_frames(CENTER),
        "simulated",
    )
    assert [len(scene.times) for scene in scenes] == [2, 0]


@pytest.mark.parametrize(("imagery", "reanalysis"), [("gridsat", None), (None, "era5")])
def test_open_scenes_limits_archive_requests(imagery, reanalysis):
    with pytest.raises(TctError, match=r"without storm.*past the limit"):
        open_scenes(read_tracks("bundled"), imagery, reanalysis)


@pytest.mark.parametrize("name", ["irwvp", "tbb_13"])
def test_open_scenes_reads_merged_imagery_and_reanalysis(name):
    frames = create_cone_frames(CENTER)
    wind = xr.full_like(frames.image, 3).expand_dims(level=[700])
    merged = frames.rename(image=name).assign(u=wind, v=wind)
    assert open_scene_at(CENTER, merged, merged).channels == ("image", "vorticity", "wind_speed")
    assert_shows_cone(open_scene_at(CENTER, merged), CENTER)


def test_open_scenes_warns_about_duplicate_image_times(tmp_path, caplog):
    create_cone_frames(CENTER).to_netcdf(tmp_path / "C08.nc")
    (create_cone_frames(CENTER) + 20).to_netcdf(tmp_path / "C13.nc")
    assert_shows_cone(open_scene_at(CENTER, tmp_path), CENTER)
    assert "C08.nc and" in caplog.text


def test_sample_falls_back_from_missing_frame():
    blank = create_cone_frames(CENTER)
    blank.image[:] = np.nan
    assert_shows_cone(open_scene_at(CENTER, [blank, create_cone_frames(CENTER)]), CENTER)


def test_sample_prefers_layer_with_more_coverage():
    full_frames = create_cone_frames(CENTER)
    scene = open_scene_at(CENTER, [full_frames.sel(lon=slice(129, None)), full_frames])
    assert np.isfinite(scene.sample(START_TIME, *CENTER, channels=["image"]).values).all()


def test_open_scenes_tries_third_party_reader_before_fallback(registry, tmp_path):
    @dataclass(frozen=True)
    class CustomReader:
        def read(self, source):
            return [dataset_layer(create_cone_frames(CENTER))]

    registry.register("scene-source", "custom", CustomReader)
    registry.register("scene-source", "broken", "no_such_module:Source")
    (tmp_path / "custom.nc").write_text("a custom format")
    assert_shows_cone(open_scene_at(CENTER, tmp_path), CENTER)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["gridsta"], "Did you mean gridsat"),
        (["raster"], "pass the files as a path"),
        (["nowhere/*.nc"], "no such file or directory"),
        (["."], "no imagery or reanalysis found"),
        ([3], "got int"),
        (["simulated", create_cone_frames(CENTER)], "provides none of vorticity"),
        (
            ["simulated", create_cone_frames(OTHER_CENTER).rename(image="height")],
            "covers none of these storms",
        ),
    ],
)
def test_open_scenes_rejects_invalid_source(sources, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TctError, match=message):
        open_scene_at(CENTER, *sources)


def test_open_scenes_reopens_file_with_strings_while_open(tmp_path):
    create_cone_frames(CENTER, 0.5).assign_coords(names=["Ana", "Bill"]).to_netcdf(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc") as open_dataset:
        for _ in range(2):
            assert len(open_scene_at(CENTER, tmp_path).times) == 2
            gc.collect()
            assert open_dataset.names.values.tolist() == ["Ana", "Bill"]


def test_open_scenes_bounds_open_file_count(tmp_path):
    psutil = pytest.importorskip("psutil")
    times = START_TIME + TIME_STEP * np.arange(8)
    for index, time in enumerate(times):
        create_cone_frames(CENTER, 0.5, frame_count=1, start=time).to_netcdf(tmp_path / f"{index}.nc")
    scene = open_scene_at(CENTER, tmp_path)
    assert scene.detect_faults(times, *CENTER).tolist() == [""] * 8
    assert sum(file.path.startswith(str(tmp_path)) for file in psutil.Process().open_files()) <= 3


@pytest.mark.parametrize("name", ["raster", "gridsat", "era5", "simulated"])
def test_scene_sources_pass_conformance_check(name, tmp_path):
    frames = create_cone_frames(CENTER, 0.5)
    geopotential = (150 * frames).rename(image="z").expand_dims(level=[700])
    samples = {"raster": frames, "gridsat": frames.rename(image="irwvp"), "era5": geopotential}
    if name in samples:
        samples[name].to_netcdf(tmp_path / "sample.nc")
    check_plugin("scene-source", name, sample=tmp_path / "sample.nc" if name in samples else None)


def test_query_scene_selects_files_by_period_without_track(tmp_path):
    later_start = START_TIME + np.timedelta64(200, "D")
    create_cone_frames(CENTER).to_netcdf(tmp_path / "a.nc")
    create_cone_frames(OTHER_CENTER, start=later_start).to_netcdf(tmp_path / "b.nc")
    assert len(query_scene(SceneQuery(), tmp_path).times) == 4
    scene = query_scene(SceneQuery(start=later_start), tmp_path)
    assert list(scene.times) == [later_start, later_start + TIME_STEP]
    assert_shows_cone(scene, OTHER_CENTER, later_start)


def test_query_scene_lists_archive_times_and_requires_period():
    query = SceneQuery(start=START_TIME - np.timedelta64(1, "h"), end=START_TIME + TIME_STEP)
    assert list(query_scene(query, "gridsat").times) == [START_TIME, START_TIME + TIME_STEP]
    with pytest.raises(TctError, match="pass both start and end"):
        query_scene(SceneQuery(), "gridsat")
