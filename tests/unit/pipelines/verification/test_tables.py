import numpy as np
import pytest

from tctoolkit import Tracks, run_track
from tctoolkit.geo.sphere import KM_PER_DEGREE
from tests.storms import make_storm


def get_scores(result, model, lead_h):
    return result.leads.set_index(["model", "lead_h"]).loc[model, lead_h]


def test_lead_table_counts_only_tropical_stages_and_synoptic_cycles():
    status = ["DB", "TD", "TS", "HU", "SS", "EX", "EX"]
    on_cycle = make_storm(np.arange(10, 17), -40, status=status)
    off_cycle = make_storm(np.arange(10, 17), -60, "B", start="2001-09-01T03", status="HU")
    result = run_track("stay", tracks=Tracks.concat([on_cycle, off_cycle]), lead=24)
    assert get_scores(result, "stay", 12).cases == 2
    assert set(result.leads.lead_h) == {12}


def test_group_table_skips_long_gaps_in_truth():
    tracks = make_storm(np.arange(10, 17), -40)
    assert run_track("stay", tracks=tracks.where(np.isin(tracks.lat, [10, 11, 16]))).groups.cases[0] == 1


def test_lead_table_bias_is_positive_ahead_and_right():
    truth = make_storm(0, [140, 139, 138, 137])
    result = run_track("stay", tracks=make_storm(0.5, 140), truth=truth, lead=12)
    scores = get_scores(result, "stay", 12)
    assert (scores.along_bias_km, scores.cross_bias_km) == pytest.approx(
        KM_PER_DEGREE * np.array([-2, 0.5]), rel=1e-3
    )
    assert scores.skill_pct == pytest.approx(
        100 - 100 * scores.error_km / get_scores(result, "cliper", 12).error_km
    )


def test_lead_table_intervals_resample_storms():
    """Half of ten storms are stationary, so the mean is binomial in storms: 2 to 8 of 10 hold 95%."""
    storms = [make_storm(10 + np.arange(40) * (index % 2) / 2, -40, f"S{index}") for index in range(10)]
    scores = get_scores(run_track("stay", tracks=Tracks.concat(storms), lead=12), "stay", 12)
    expected = np.array([0.2, 0.5, 0.8]) * KM_PER_DEGREE
    assert [scores.error_low_km, scores.error_km, scores.error_high_km] == pytest.approx(expected)


def test_group_table_splits_by_surface_track_season_and_storm():
    landfalling_storm = make_storm(
        [-11, -12, -13, -14, -16], 134, "A", track_type=["best"] * 3 + ["extended"] * 2
    )
    groups = run_track(
        "stay", tracks=Tracks.concat([landfalling_storm, make_storm([10, 11], 140, "B", "2005-08-01")])
    ).groups
    case_counts = groups.set_index("group").cases.to_dict()
    expected = {"land": 3, "ocean": 2, "best": 2, "extended": 2, "2002": 4, "2005": 1, "A": 4, "B": 1}
    assert {name: case_counts[name] for name in expected} == expected
    subset_errors_km = groups.set_index("group").loc["A", ["ocean_km", "land_km", "best_km", "extended_km"]]
    assert subset_errors_km.tolist() == pytest.approx(KM_PER_DEGREE * np.array([1 / 2, 2 / 3, 1 / 2, 3 / 4]))


def test_truth_ignores_same_id_from_other_year():
    truth = Tracks.concat([make_storm([10, 11], 140, "1", "1995-08-01"), make_storm([10, 11], 140, "2")])
    assert run_track("stay", tracks=make_storm(10, 140, "1"), truth=truth).groups.cases[0] == 1


def test_group_table_has_subset_columns_without_cases():
    overall = run_track("stay", tracks=make_storm([-22, -23], 134)).groups.iloc[0]
    assert overall.land_km == pytest.approx(KM_PER_DEGREE / 2)
    assert overall[["ocean_km", "best_km", "extended_km"]].isna().all()
