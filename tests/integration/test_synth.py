import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rioxarray
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from tctoolkit import TctError, read_tracks, synth, validate
from tctoolkit.geo.box import Box
from tctoolkit.interfaces.synthesis import Climate
from tctoolkit.pipelines.validation import sample
from tctoolkit.settings import read_settings
from tctoolkit.wind.track_preparation import passes_near
from tctoolkit_plugins.synthesis.autoencoder import Autoencoder
from tests.storms import assert_same_tracks
from tests.unit.pipelines.synthesis.records import FAST_SYNTH_OPTIONS, load_record, make_seasons

PAPER_CONFIG = Path(__file__).parents[2] / "examples/hurricast.toml"


@pytest.fixture(scope="module")
def atlantic():
    return synth("north-atlantic", years=500, **FAST_SYNTH_OPTIONS)


def test_synth_matches_observed_rate_in_each_class(atlantic):
    assert atlantic.rates["catalogue"].tolist() == pytest.approx(
        atlantic.rates["long_term"].tolist(), rel=0.08
    )
    yearly = np.bincount(atlantic.tracks.storms["year"])[1:]
    assert 1.5 < yearly.var() / yearly.mean() < 3  # the record's is 2.2
    assert abs(np.corrcoef(yearly[1:], yearly[:-1])[0, 1]) < 0.15


def test_synth_generates_complete_six_hourly_tracks(atlantic):
    tracks = atlantic.tracks
    assert set(np.delete(np.diff(tracks.time), tracks.last[:-1])) == {np.timedelta64(6, "h")}
    assert all(np.isfinite(tracks.fixes[name]).all() for name in ("wind_kt", "pressure_hpa", "rmw_km"))
    assert len(set(tracks.storm_id)) == len(tracks)
    assert 34 <= tracks.peak_wind_kt.min() < 150 < tracks.peak_wind_kt.max() < 200
    assert np.bincount(tracks.time.astype("datetime64[M]").astype(int) % 12).argmax() == 8  # September


def test_synth_region_has_the_same_rate_as_its_basin(atlantic):
    florida = synth("florida", years=500, **FAST_SYNTH_OPTIONS).tracks
    area = florida.complete_area
    assert area.contains([24, 31.9], [-88.5, -79.1]).all()
    assert passes_near(florida, area).sum() == pytest.approx(
        passes_near(atlantic.tracks, area).sum(), rel=0.07
    )
    assert len(florida) < len(atlantic.tracks) / 2


def test_synth_is_reproducible_and_shorter_catalogue_is_a_prefix():
    long, short, other = (
        synth("florida", years=years, seed=seed, workers=workers, **FAST_SYNTH_OPTIONS).tracks
        for years, seed, workers in ((300, 1, 2), (260, 1, 1), (10, 2, 1))
    )
    assert_same_tracks(replace(long.select(slice(len(short))), years=260), short)
    assert not np.array_equal(other.lat[:9], short.lat[:9])


def test_synth_warming_matches_published_changes_with_shared_storms(atlantic):
    present, warm = (
        atlantic.tracks,
        synth("north-atlantic", years=500, warming=2, **FAST_SYNTH_OPTIONS).tracks,
    )
    assert len(warm) / len(present) == pytest.approx(0.856, abs=0.015)
    assert np.sum(warm.peak_wind_kt >= 113) / np.sum(present.peak_wind_kt >= 113) == pytest.approx(
        1.113, abs=0.04
    )
    assert warm.peak_wind_kt.mean() / present.peak_wind_kt.mean() == pytest.approx(1.029, abs=0.015)
    assert warm.pressure_hpa.mean() < present.pressure_hpa.mean()
    present_rmw_km, warm_rmw_km = (
        pd.Series(
            tracks.fixes["rmw_km"][tracks.first],
            [tracks.season, tracks.lat[tracks.first], tracks.lon[tracks.first]],
        )
        for tracks in (present, warm)
    )
    shared = warm_rmw_km.index.intersection(present_rmw_km.index)
    assert len(shared) > 0.95 * len(warm)
    np.testing.assert_allclose(warm_rmw_km[shared], present_rmw_km[shared], rtol=0.05)


def test_synth_warming_percentile_can_raise_the_count(atlantic):
    warm = synth("north-atlantic", years=500, warming=2, warming_percentile=90, **FAST_SYNTH_OPTIONS)
    assert warm.storms / atlantic.storms == pytest.approx(1.287, abs=0.03)
    assert warm.tracks.climate["warming_percentile"] == "90"


def test_synth_mixes_enso_phases_at_observed_frequencies(atlantic):
    storms = pd.DataFrame(dict(atlantic.tracks.storms)).assign(
        is_hurricane=atlantic.tracks.peak_wind_kt >= 64
    )
    years = storms.groupby(["enso", "year"])["is_hurricane"].sum()
    assert len(years) == storms["year"].nunique()
    by_phase = years.groupby("enso").agg(["size", "mean"]).loc[["el-nino", "neutral", "la-nina"]]
    assert (by_phase["size"] / 500).tolist() == pytest.approx([12 / 45, 21 / 45, 12 / 45], abs=0.06)
    assert 0.42 < by_phase["mean"]["el-nino"] / by_phase["mean"]["la-nina"] < 0.7


def test_synth_enso_fixes_the_phase_and_moves_south_pacific_genesis():
    el_nino, la_nina = (
        synth("south-pacific", years=200, enso=phase, **FAST_SYNTH_OPTIONS).tracks
        for phase in ("el-nino", "La Niña")
    )
    assert set(la_nina.storms["enso"]) == {"la-nina"}
    el_nino_lon, la_nina_lon = (
        np.mean(tracks.lon[tracks.first][tracks.storms["basin"] == "SP"] % 360)
        for tracks in (el_nino, la_nina)
    )
    assert 5 < el_nino_lon - la_nina_lon < 12


def test_synth_enso_index_replaces_the_bundled_phases(caplog):
    record = load_record("NA")
    index = pd.DataFrame({"season": record.seasons, "index": np.sign(record.counts[:, 0] - 14)})[1:]
    result = synth("north-atlantic", years=1, enso_index=index, **FAST_SYNTH_OPTIONS)
    rates = result.enso_rates.set_index("phase")["storms"]
    assert rates["el-nino"] > 1.5 * rates["la-nina"]
    assert "enso_index lacks 1980" in caplog.text


def test_synth_reports_no_hurricanes_reaching_mongolia():
    result = synth("mongolia", years=100, **FAST_SYNTH_OPTIONS)
    assert result.tracks.peak_wind_kt.max() > 96
    assert result.rates[["long_term", "catalogue"]].tail(2).to_numpy().tolist() == [[0, 0], [0, 0]]


def test_synth_extra_weak_storms_leave_hurricanes_unchanged(atlantic, registry):
    rates = atlantic.rates["long_term"].to_numpy() * [1.5, 1, 1]

    @dataclass
    class MoreWeakStorms:
        def forecast(self, seasons, counts):
            return Climate(rates, 1.0)

    registry.register("frequency", "active", MoreWeakStorms)
    active = synth("north-atlantic", years=500, **FAST_SYNTH_OPTIONS | {"frequency": "active"})
    assert active.rates["catalogue"].tolist() == pytest.approx(rates, rel=0.07)
    hurricane_fixes = [np.count_nonzero(result.tracks.wind_kt >= 64) for result in (active, atlantic)]
    assert hurricane_fixes[0] == pytest.approx(hurricane_fixes[1], rel=0.08)


def test_synth_region_includes_both_adjacent_basins():
    tracks = synth("guatemala", years=100, **FAST_SYNTH_OPTIONS).tracks
    basins = tracks.storms["basin"]
    assert pd.Series(tracks.storms["enso"]).groupby(tracks.season).nunique().max() == 1
    assert min(np.mean(basins == "NA"), np.mean(basins == "EP")) > 0.25


def test_synth_warns_of_missing_basins_and_seasons(caplog):
    synth("mexico", years=1, tracks=load_record("NA").storms, seasons="1970:2024", **FAST_SYNTH_OPTIONS)
    assert "lack the east-pacific basin" in caplog.text
    assert "left out: 1970-1979" in caplog.text


@pytest.mark.parametrize("suffix", ["nc", "csv"])
def test_synth_file_records_empty_years(tmp_path, suffix):
    result = synth(
        "portugal",
        years=40,
        out=tmp_path,
        format={"nc": "cf"}.get(suffix, suffix),
        report=False,
        **FAST_SYNTH_OPTIONS,
    )
    stored = read_tracks(tmp_path / f"catalogue.{suffix}")
    assert len(set(stored.storms["year"])) < stored.years == 40
    np.testing.assert_allclose(stored.wind_kt, result.tracks.wind_kt, atol=0.01)
    assert stored.storms["enso"].tolist() == result.tracks.storms["enso"].tolist()


def test_synth_command_reports_on_region_across_antimeridian(tct):
    options = ["--frequency", "negative-binomial", "--set", "autoencoder.steps=100", "--seasons", "2000:2024"]
    result = tct("synth", "--region", "fiji", "--years", 100, "--out", "fiji", *options)

    assert result.status == 0
    assert "long-term mean" in result.out
    tracks = read_tracks("fiji/catalogue.nc")
    assert np.abs(tracks.lon).mean() > 160
    assert np.isin(tracks.time.astype("datetime64[M]").astype(int) % 12, [11, 0, 1, 2, 3]).mean() > 0.8
    with rioxarray.open_rasterio("fiji/frequency.tif") as bands:
        storms, hurricanes, majors = bands.mean(["x", "y"]).to_numpy()
    assert 1 > storms > hurricanes > majors > 0
    page = Path("fiji/report.html").read_text()
    for words in (
        "replay of history on",
        "year and month",
        "ENSO phase",
        "Track density",
        "Annual frequency",
        "Landfalls along",
        "category 5",
    ):
        assert words in page
    assert json.loads(Path("fiji/run.json").read_text())["options"]["years"] == 100


def test_synth_paper_settings_forecast_one_rate_and_decode_wind():
    settings = read_settings(PAPER_CONFIG, ["autoencoder.steps=200"])
    result = synth("north-atlantic", years=100, seasons="2000:2024", settings=settings)
    assert result.rates["forecast"].notna().tolist() == [True, False, False]
    assert result.rates["catalogue"][0] == pytest.approx(result.rates["forecast"][0], rel=0.1)
    assert np.mean(result.tracks.peak_wind_kt >= 137) < 0.01  # the record has 0.06


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "switzerland"}, "too few storms come near Switzerland"),
        ({"region": "florida", "seasons": "2014:2014"}, "too few storms"),
        ({"region": "florida", "seasons": "1900:1910"}, "1980-2024"),
        ({"region": "floirda"}, "florida"),
        ({"region": "florida", "years": 0}, "at least 1"),
        ({"region": "florida", "years": 10**7}, "limit"),
        ({"region": "florida", "warming": float("nan")}, "warming=nan"),
        ({"region": "florida", "enso": "el-nin"}, "el-nino"),
        ({"region": "florida", "enso": "la-nina", "seasons": "2001:2006"}, "none of the fitted seasons"),
        ({"region": "florida", "enso_index": pd.DataFrame({"year": [1900], "index": [1]})}, "covers none"),
        ({"region": "florida", "generator": "autoencodr"}, "autoencoder"),
    ],
)
def test_synth_rejects_bad_options_and_leaves_no_output(tmp_path, options, message):
    with pytest.raises(TctError, match=message):
        synth(**options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("corrupt_tracks", "message"),
    [
        (lambda tracks: tracks.select(slice(1, None)), "tracks for"),
        (lambda tracks: tracks.with_fixes(lat=tracks.lat * np.nan), "latitudes that are NaN"),
        (lambda tracks: tracks.with_fixes(time=tracks.time[::-1]), "not 6 hours apart"),
    ],
)
def test_synth_names_a_faulty_generator(registry, corrupt_tracks, message):
    class Faulty(Autoencoder):
        def fit(self, history, rng):
            return {}

        def generate(self, model, history, seeds, rng):
            return corrupt_tracks(history.select(seeds))

    registry.register("generator", "faulty", Faulty)
    with pytest.raises(TctError, match=f"'faulty'.*{message}"):
        synth("florida", tracks=make_seasons([5] * 8, lon=-75), generator="faulty")


def test_first_years_collector_keeps_whole_years(atlantic, monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_STORM_COUNT", 1000)
    first, tracks = sample.FirstYearsCollector(500), atlantic.tracks
    for chunk in reversed(list(tracks.iterate_batches(700))):
        first.add_chunk(chunk)
    assert 950 < len(first.tracks) == np.count_nonzero(tracks.storms["year"] <= first.years) <= 1000


def test_synth_accepts_a_box_as_region():
    assert synth(
        Box.parse("-88,24,-79.5,31"), years=5, **FAST_SYNTH_OPTIONS
    ).tracks.complete_area == Box.parse("-89,23,-78.5,32")


def test_synth_and_validate_results_plot_on_given_axes(atlantic):
    validation = validate(atlantic.tracks, seasons="2011:2024")
    map_axes, curve_axes = Figure().subplots(1, 2)
    assert (atlantic.plot(map_axes), validation.plot(curve_axes)) == (map_axes, curve_axes)
    (mesh,) = (artist for artist in map_axes.collections if isinstance(artist, QuadMesh))
    assert mesh.get_array().max() == atlantic.diagnostics.hurricane_frequency.simulated.max()
    assert [line.get_label() for line in curve_axes.lines] == ["Observed", "Catalogue"]
    assert "500 simulated years for North Atlantic" in repr(atlantic)
    assert "of 7 scores" in repr(validation)
