import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError, read_tracks, train_track
from tctoolkit.scene import open_scenes

OFFSETS_DEG = np.linspace(-5, 5, 51)
CENTERS = pd.DataFrame(
    {
        "storm": "A",
        "time": pd.date_range("2016-02-19", periods=5, freq="3h"),
        "center_lat": -17.0,
        "center_lon": [179.0, 179.5, 180.0, -179.5, -179.0],
    }
)
# A cloud of 200 K over a sea of 290 K, one degree north of the center.
KELVIN = 290 - 90 * np.exp(-(OFFSETS_DEG**2 + (OFFSETS_DEG[:, None] - 1) ** 2) / 4)


def write_windows(directory, image=KELVIN - 100, centers=CENTERS):
    images = np.tile(image.round().astype(np.uint8), (len(CENTERS), 1, 1))
    np.savez(directory / "windows.npz", image=images, lat_offset=OFFSETS_DEG, lon_offset=OFFSETS_DEG)
    centers.to_csv(directory / "windows.csv", index=False)
    return directory / "windows.npz"


def open_scene(path, **settings):
    return open_scenes(read_tracks(CENTERS), path, settings={"storm-windows": settings})[0]


def test_storm_windows_follow_their_centers_across_180_degrees(tmp_path):
    scene = open_scene(write_windows(tmp_path), kelvin_offset=100)
    values = scene.sample(CENTERS.time, CENTERS.center_lat + 1, CENTERS.center_lon, 65).values[:, 0]
    assert scene.image_units == "K"
    assert -values[:, 32, 32] == pytest.approx(200, abs=1)


@pytest.mark.parametrize("image", [KELVIN - 100, 300 - KELVIN], ids=["cold is low", "cold is high"])
def test_storm_windows_infer_polarity(tmp_path, image):
    scene = open_scene(write_windows(tmp_path, image))
    values = scene.sample(CENTERS.time[0], -16, 179, 65).values[0, 0]
    assert scene.image_units == "counts"
    assert values[32, 32] - values[32, 0] > 80


@pytest.mark.parametrize("time_format", ["%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"])
def test_storm_windows_read_other_spellings(tmp_path, time_format):
    centers = CENTERS.assign(time=CENTERS.time.dt.strftime(time_format), center_lat="17.0S")
    scene = open_scene(write_windows(tmp_path, centers=centers))
    assert scene.times.tolist() == CENTERS.time.tolist()
    assert scene.covers(scene.times[0], -21, 179)[0]


@pytest.mark.parametrize(
    ("centers", "message"),
    [
        (CENTERS[:4], "4 rows, and windows.npz 5 windows"),
        (CENTERS.assign(time="noon"), "not a date and time.*use the form 2016"),
        (CENTERS.assign(time="03/04/2016 06:00"), "may be day or month first: use the form 2016"),
        (CENTERS.assign(center_lat=117), "must be degrees"),
    ],
)
def test_storm_windows_reject_bad_table(tmp_path, centers, message):
    with pytest.raises(TctError, match=message):
        open_scene(write_windows(tmp_path, centers=centers))


def test_storm_windows_reject_missing_table_and_truncated_archive(tmp_path):
    path = write_windows(tmp_path)
    path.with_suffix(".csv").unlink()
    with pytest.raises(TctError, match=r"windows\.csv, is missing"):
        open_scene(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(TctError, match="cut short"):
        open_scene(path)


def test_train_track_takes_storm_windows(tmp_path):
    path, settings = write_windows(tmp_path), {"gan": {"simulated_storms": 0}}
    result = train_track(
        imagery=path,
        tracks=path.with_suffix(".csv"),
        out=tmp_path / "out",
        steps=1,
        report=False,
        settings=settings,
    )
    assert (result.figures["windows"], result.figures["clips"]) == (5, 2)
    assert np.isfinite(result.figures["total_loss"])
