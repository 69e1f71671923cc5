import numpy as np
import pytest
from matplotlib.figure import Figure

from tctoolkit import TctError, Tracks, run_track, write_tracks
from tctoolkit.geo.sphere import KM_PER_DEGREE
from tests.storms import make_storm

DATELINE_TRACK = make_storm([-15, -16, -17], [178, 180, -178], "A")
TWO_STORMS = Tracks.concat([DATELINE_TRACK, make_storm([10, 11], 140, "B", start="2005-09-01")])


@pytest.fixture
def axes():
    return Figure().add_subplot()


def test_tracks_plot_is_continuous_across_antimeridian_and_overlays(axes):
    assert DATELINE_TRACK.plot(axes) is axes
    west, east = axes.get_xlim()
    make_storm(-16, [-179, -178]).plot(axes, color="red")
    first_line, second_line = (collection.get_segments()[0] for collection in axes.collections[-2:])
    assert axes.get_xlim() == (west, east)
    assert first_line[:, 0].tolist() == [178, 180, 182]
    assert second_line[:, 0].tolist() == [181, 182]


def test_plot_draws_name_in_any_script_without_warnings(axes, recwarn):
    run_track("stay", tracks=DATELINE_TRACK.with_storms(name=["台風 พายุ"])).plot(axes)
    axes.figure.draw_without_rendering()
    assert "台風" in axes.get_title()
    assert not recwarn.list


def test_tracks_plot_refuses_empty_tracks(axes):
    with pytest.raises(TctError, match="0 storms"):
        DATELINE_TRACK.select(slice(0)).plot(axes)


def test_tracks_repr_gives_size_and_period():
    assert repr(DATELINE_TRACK) == "<Tracks: 1 storm (A), 2001-09-01 to 2001-09-01, 3 fixes>"
    assert repr(TWO_STORMS) == "<Tracks: 2 storms of 2002 to 2005, 5 fixes>"


def test_result_plot_draws_forecasts_of_selected_storm(axes):
    result = run_track("stay", tracks=TWO_STORMS)
    assert result.plot(axes, storm="B") is axes
    (forecasts,) = (line for line in axes.lines if line.get_label() == "stay")
    assert forecasts.get_xydata().tolist() == [[140, 10], [140, 11]]
    with pytest.raises(TctError, match="unknown storm 'C'"):
        result.plot(axes, storm="C")


def test_result_plot_draws_cone_of_outlook(axes):
    run_track("cliper", tracks=DATELINE_TRACK, at="last", lead=24).plot(axes)
    assert "cone" in axes.get_legend_handles_labels()[1]


@pytest.mark.parametrize(("lead", "expected_label"), [(3, "3-hour error, km"), (24, "Lead, hours")])
def test_plot_errors_draws_every_predictor(axes, lead, expected_label):
    result = run_track(["stay", "linear"], tracks=make_storm(np.arange(10, 20), -40), lead=lead)
    assert result.plot_errors(axes) is axes
    assert axes.get_xlabel() == expected_label
    assert {"stay", "linear"} <= set(axes.get_legend_handles_labels()[1])


def test_plots_refuse_result_without_their_data(axes):
    result = run_track("stay", tracks=DATELINE_TRACK, at="last")
    with pytest.raises(TctError, match="pass truth"):
        result.plot_errors(axes)
    with pytest.raises(TctError, match="pass members"):
        result.plot_probability(axes)


def test_conversion_result_plots_written_tracks(axes, tmp_path):
    assert write_tracks(DATELINE_TRACK, tmp_path / "a.geojson").plot(axes) is axes
    assert axes.collections[-1].get_segments()[0][:, 0].tolist() == [178, 180, 182]


def test_result_repr_gives_error_beside_baseline():
    result = run_track("stay", tracks=make_storm(np.arange(10, 13), -40))
    assert repr(result).startswith("<TrackResult: stay, 3 cases of 1 storm to 3 h; mean error 55.6 km at 3 h")


def test_storm_errors_separate_surface_and_track_type():
    track = make_storm([-11, -12, -13, -14, -16], 134, track_type=["best"] * 3 + ["extended"] * 2)
    errors = run_track("stay", tracks=track).storm_errors.loc["A"] / KM_PER_DEGREE
    expected = {"ocean, best track": 0.5, "land, best track": 0.5, "land, extended track": 0.75}
    assert errors.to_dict() == pytest.approx(expected)
