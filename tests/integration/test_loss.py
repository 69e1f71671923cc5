import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import tctoolkit
from tctoolkit import TctError, Tracks
from tctoolkit.geo.box import Box
from tctoolkit.pipelines.hazard import counting
from tctoolkit.wind.footprints import create_wind_calculator
from tctoolkit.wind.points import Points
from tests.storms import make_storm

PORTFOLIO_DIRECTORY = Path(__file__).parents[2] / "examples/portfolio"
PORTFOLIO = {
    "exposure": PORTFOLIO_DIRECTORY / "locations.csv",
    "accounts": PORTFOLIO_DIRECTORY / "accounts.csv",
}
PORTFOLIO_OPTIONS = ["--exposure", PORTFOLIO["exposure"], "--accounts", PORTFOLIO["accounts"]]
MIAMI = pd.DataFrame({"site": ["Miami"], "lat": [25.77], "lon": [-80.19], "value": [1e6]})
HURRICANE = make_storm(25.5, [-79, -80, -81], wind_kt=130, pressure_hpa=930)
ANDREW = "1992230N11325"


@pytest.fixture(scope="module")
def catalogue():
    """Forty storms that cross Florida westward, in 60 years."""
    rng = np.random.default_rng(0)
    storms = [
        make_storm(rng.uniform(25, 29), np.arange(-78, -85, -1.5), f"S{index}", wind_kt=rng.uniform(50, 140))
        for index in range(40)
    ]
    tracks = Tracks.concat(storms).with_storms(year=np.sort(rng.integers(1, 61, 40)))
    return replace(tracks, years=60, complete_area=Box.from_edges(-88, 24, -79, 31))


def test_loss_command_writes_consistent_tables(tct, catalogue):
    tctoolkit.write_tracks(catalogue, "catalogue.nc")
    options = ["--group-by", "accnumber", "--event-layer", "2m xs 1m", "--format", "ord", "--out", "out"]
    assert tct("loss", "catalogue.nc", *PORTFOLIO_OPTIONS, *options).status == 0
    events, years, curves, locations, groups, ord_events = (
        pd.read_csv(f"out/{name}.csv")
        for name in ("event_losses", "year_losses", "exceedance", "locations", "groups", "ord/il_S1_melt")
    )
    summary = json.loads(Path("out/summary.json").read_text())
    assert list(events) == ["storm_id", "year", "AccNumber", "ground_up_loss", "gross_loss"]
    assert summary["years"] == len(years) == 60
    assert summary["aal_ground_up"] > summary["aal_gross"] > summary["aal_net"] > 0
    averages = [
        events.gross_loss.sum() / 60,
        years.gross_loss.mean(),
        locations.aal_gross.sum(),
        groups.aal_gross.sum(),
    ]
    assert [*averages, ord_events.MeanLoss @ ord_events.EventRate] == pytest.approx(
        [summary["aal_gross"]] * 5
    )
    assert summary["aal_gross_standard_error"] == pytest.approx(years.gross_loss.sem())
    annual_maxima = events.groupby(["year", "storm_id"]).gross_loss.sum().groupby("year").max()
    assert curves.set_index("return_period").oep_gross[10] == pytest.approx(
        annual_maxima.nlargest(6).iloc[-1]
    )
    assert (curves.aep_gross >= curves.oep_gross).all()
    assert years.max_ceded_loss.max() == 2e6
    report = Path("out/report.html").read_text()
    assert all(text in report for text in ("Hazus", "surge and rain are not modelled", "The observed record"))


def test_loss_is_independent_of_workers_and_batches(catalogue, monkeypatch):
    expected = tctoolkit.loss(catalogue, **PORTFOLIO, workers=1).events
    monkeypatch.setattr(counting, "_MAX_BATCH_SIZE", 7)
    pd.testing.assert_frame_equal(
        tctoolkit.loss(catalogue, **PORTFOLIO, workers=3).events, expected, check_exact=True
    )
    assert not tctoolkit.loss(catalogue, **PORTFOLIO, seed=1).events.equals(expected)


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_loss_of_single_storm_has_no_annual_statistics(tct, format):
    options = [
        "--storm",
        ANDREW,
        "--format",
        format,
        "--out",
        "out",
        "--report" if format == "csv" else "--no-report",
    ]
    assert tct("loss", "bundled", *PORTFOLIO_OPTIONS, *options).status == 0
    summary = json.loads(Path("out/summary.json").read_text())
    events = {
        "csv": pd.read_csv,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
    }[format](f"out/event_losses.{format}")
    assert summary["aal_gross"] is None
    assert events.gross_loss.tolist() == pytest.approx([summary["gross_loss"]])


def test_curve_table_receives_open_terrain_one_minute_wind():
    curve = pd.DataFrame({"wind_ms": [100, 20], "damage_ratio": [0.8, 0]})
    wind_ms = create_wind_calculator(Points(MIAMI.lat, MIAMI.lon), terrain="open").compute_peak_wind(
        HURRICANE
    )
    result = tctoolkit.loss(HURRICANE, exposure=MIAMI.assign(deductible=1000), vulnerability=curve)
    expected = 1e4 * (wind_ms.item() - 20)
    assert result.events[["ground_up_loss", "gross_loss"]].squeeze().tolist() == pytest.approx(
        [expected, expected - 1000]
    )


@pytest.mark.parametrize(
    ("vulnerability", "wind_model", "averaging"),
    [("hazus", "holland", "3s"), ("emanuel", "h08", "1min"), ("economic", "holland", "1min")],
)
def test_vulnerability_selects_its_wind(vulnerability, wind_model, averaging, caplog):
    wind = tctoolkit.loss(HURRICANE, exposure=MIAMI, vulnerability=vulnerability).config.wind
    assert (wind.wind_model, wind.averaging) == (wind_model, averaging)
    assert "can be wrong" not in caplog.text


@pytest.mark.parametrize(
    "options", [{"vulnerability": "emanuel", "wind_model": "holland"}, {"terrain": "local"}]
)
def test_loss_warns_about_mismatched_wind(options, caplog):
    tctoolkit.loss(HURRICANE, exposure=MIAMI, **options)
    assert "can be wrong by a factor" in caplog.text


def test_loss_with_no_damage_writes_zeros(tmp_path, catalogue):
    result = tctoolkit.loss(
        catalogue, exposure=MIAMI.assign(value=0), event_layer="1m xs 0", format="ord", out=tmp_path
    )
    assert result.summary["aal_gross"] == 0
    assert not result.exceedance.oep_gross.any()


def test_result_plots_on_given_axes_and_has_repr(catalogue):
    result, axes = tctoolkit.loss(catalogue, **PORTFOLIO), Figure().add_subplot()
    assert result.plot(axes) is axes
    assert axes.lines[1].get_ydata()[-1] == pytest.approx(result.exceedance.oep_gross.iloc[-1])
    assert "120 locations in 60 simulated years. The average annual gross loss is" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exposure": MIAMI.assign(lat=40)}, r"'Miami' \(lat 40, lon -80.19\) lies outside"),
        ({"return_periods": [100]}, "100 years is longer than the record"),
        ({"group_by": "county"}, "group_by column 'county'"),
        ({"vulnerability": "hazos"}, "hazus"),
        (
            {"vulnerability": pd.DataFrame({"wind_ms": [30], "damage_ratio": [20]})},
            "damage_ratio 20 must be from 0 to 1",
        ),
        ({"storm": "S1", "years": 5}, "a single storm has no years"),
    ],
)
def test_loss_rejects_invalid_options(catalogue, options, message):
    with pytest.raises(TctError, match=message):
        tctoolkit.loss(catalogue, **{"exposure": MIAMI} | options)
