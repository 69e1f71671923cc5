import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.pipelines.detection.linking import NO_TRACK, build_tracks, link_candidates, select_detections

START_TIME = np.datetime64("2001-09-01T00:00:00")
HOUR = np.timedelta64(3600, "s")


def create_candidates(hours, lat, lon, is_detection=True, label=0):
    columns = {"time": START_TIME + HOUR * np.asarray(hours), "lat": lat, "lon": lon, "label": label}
    defaults = {"position_error_km": 40.0, "probability": 0.9, "wind_kt": np.nan, "pressure_hpa": np.nan}
    return pd.DataFrame(columns | defaults | {"is_detection": is_detection}).astype(
        {"lat": float, "lon": float}
    )


def link_tables(*tables, frame_hours=range(0, 121, 3)):
    table = pd.concat(tables).sort_values(["time", "lon"], ignore_index=True)
    return table.assign(track=link_candidates(table, START_TIME + HOUR * np.array(frame_hours)))


@pytest.mark.parametrize(("gap_h", "track_count"), [(6, 1), (24, 1), (27, 2)])
def test_link_candidates_bridges_gaps_up_to_one_day(gap_h, track_count):
    hours = np.r_[0:25:3, 24 + gap_h : 49 + gap_h : 3]
    table = link_tables(create_candidates(hours, 15 + 0.05 * hours, 140 - 0.2 * hours))
    assert table.track.nunique() == track_count
    assert table.track.min() == 0


def test_link_candidates_keeps_identity_of_storms_that_pass_each_other():
    hours = np.arange(0, 73, 6)
    eastward = create_candidates(hours, 20, 130 + 0.3 * (hours - 39), label=0)
    westward = create_candidates(hours, 22.8, 130 - 0.3 * (hours - 39), label=1)
    table = link_tables(eastward, westward, frame_hours=hours)
    assert table.groupby("label").track.unique().map(list).tolist() == [[0], [1]]


def test_link_candidates_does_not_jump_to_neighbour_when_storm_is_missed():
    hours = np.arange(0, 49, 3)
    first = create_candidates(hours[hours != 24], 15, 140 - 0.1 * hours[hours != 24], label=0)
    second = create_candidates(hours[8:], 19, 140 - 0.1 * hours[8:], label=1)
    table = link_tables(first, second)
    assert (table.track == table.label).all()


def test_link_candidates_extends_track_with_weak_stages_only():
    hours = np.arange(0, 61, 3)
    storm = create_candidates(hours, -15, 130, (hours >= 24) & (hours <= 36), label=0)
    weak_low = create_candidates(hours, -15, 160, False, label=NO_TRACK)
    flicker = create_candidates([30, 33], 10, 100, label=NO_TRACK)
    table = link_tables(storm, weak_low, flicker)
    assert (table.track == table.label).all()


def test_link_candidates_drops_weak_low_with_sporadic_detections():
    hours = np.arange(0, 121, 3)
    assert (link_tables(create_candidates(hours, 15, 140, hours % 15 == 0)).track == NO_TRACK).all()


def test_select_detections_uses_neighbouring_frames():
    hours = np.arange(0, 31, 3)
    storm = create_candidates(hours, 15, 140, ~np.isin(hours, [0, 15, 30]), label=(hours > 0) & (hours < 30))
    unlinked = create_candidates([6, 60], 15, 100, label=[False, True]).assign(probability=[0.6, 0.8])
    table = link_tables(storm, unlinked)
    assert select_detections(table, table.track.to_numpy()).tolist() == table.label.tolist()


def test_link_candidates_keeps_detections_of_isolated_frames():
    table = link_tables(create_candidates([0, 72, 500], 15, 140), frame_hours=[0, 72, 200, 500])
    assert table.track.tolist() == [0, 1, 2]


@given(seed=st.integers(0, 100), lat=st.sampled_from([-20, 12, 35]), step_h=st.sampled_from([1, 3, 6, 12]))
def test_link_candidates_gives_one_track_for_noisy_storm_across_antimeridian(seed, lat, step_h):
    hours = np.arange(0, 97, step_h)
    noise_deg = np.random.default_rng(seed).normal(0, 0.25, (2, len(hours)))
    lon = (172 + 0.2 * hours + noise_deg[1] + 180) % 360 - 180
    table = link_tables(create_candidates(hours, lat + noise_deg[0], lon), frame_hours=hours)
    tracks = build_tracks(table, table.track.to_numpy())
    assert tracks.storm_id.tolist() == ["2001090100-01"]
    assert tracks.sizes.tolist() == [len(hours)]
