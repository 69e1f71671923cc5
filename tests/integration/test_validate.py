import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from tctoolkit import TctError, read_tracks, validate
from tctoolkit.geo.regions import find_region
from tests.unit.pipelines.synthesis.records import load_record, make_seasons

FLORIDA = find_region("florida")


def build_copies_table(tracks, count):
    """Build a table that repeats each storm under new IDs, and records no span."""
    repeated = tracks.select(np.arange(len(tracks)).repeat(count))
    repeated = repeated.with_storms(storm_id=[f"s{n}" for n in range(len(repeated))])
    return repeated.to_pandas()[["storm_id", "time", "lat", "lon", "wind_kt"]]


def test_validate_scores_a_replay_equal_to_the_baseline(tct):
    build_copies_table(load_record("NA", "1980:1999").storms, 3).to_csv("other.csv", index=False)
    seasons = ["--seasons", "2000:2024", "--replay", "1980:1999"]
    result = tct("validate", "other.csv", "--years", 60, "--region", "florida", *seasons, "--out", "out")

    assert result.status == 0
    scores = json.loads(Path("out/scores.json").read_text())
    assert len(scores["errors"]) == 7
    for values in [*scores["errors"].values(), *scores["statistics"].values()]:
        assert values["catalogue"] == pytest.approx(values["replay"])
        assert values["replay"] > 0
    assert "replay of history on 0 of 7" in Path("out/report.html").read_text()


def test_validate_gives_zero_error_for_the_test_seasons():
    result = validate(read_tracks("bundled", seasons="2010:2024"), seasons="2010:2024", region="fiji")
    assert result.errors["catalogue"].tolist() == [0] * 7
    assert (result.errors["replay"] > 0).all()
    assert "replay of 1980-2009" in result.comparison


def test_validate_alternates_halves_without_spare_seasons():
    assert (
        "each half of 2000-2007" in validate(make_seasons([3] * 8), tracks=make_seasons([2] * 8)).comparison
    )


def test_validate_rejects_ensemble_with_unknown_span():
    with pytest.raises(TctError, match="`years`"):
        validate(build_copies_table(load_record("NA", "2000:2004").storms, 5), region="florida")


def test_validate_years_selects_the_first_years():
    tracks = make_seasons([1, 3, 8, 8])
    catalogue = replace(tracks.with_storms(year=tracks.season - 1999), years=4)
    assert validate(catalogue, years=2, tracks=make_seasons([2] * 8)).statistics["catalogue"][0] == 2


def test_validate_rejects_region_outside_complete_area():
    regional = replace(make_seasons([3]), years=1, complete_area=FLORIDA.box)
    with pytest.raises(TctError, match="Texas goes beyond"):
        validate(regional, region="texas")


@pytest.mark.parametrize(
    ("span", "years", "cause"),
    [(4, 5, "spans only 4 years"), (4, 20, "spans only 4"), (None, 3, "4 or more")],
)
def test_validate_rejects_years_that_contradict_the_catalogue(span, years, cause):
    tracks = make_seasons([1, 3, 8, 8])
    catalogue = replace(tracks.with_storms(year=tracks.season - 1999), years=span)
    with pytest.raises(TctError, match=f"years={years}: .*{cause}"):
        validate(catalogue, years=years, tracks=make_seasons([2] * 8))


def test_validate_writes_its_tables_as_workbooks(tmp_path):
    history = read_tracks(seasons="1990:2009")
    result = validate(
        history, seasons="2010:2014,2020", region="florida,texas", format="xlsx", out=tmp_path, report=False
    )
    for name in ("errors", "statistics", "landfalls"):
        sheet = CalamineWorkbook.from_path(tmp_path / f"{name}.xlsx").get_sheet_by_index(
            0, load_merged_cells=False
        )
        header, *rows = sheet.to_python()
        expected = getattr(result, name)
        assert (header, len(rows)) == (list(expected.columns), len(expected))
        assert rows[0] == pytest.approx(expected.iloc[0].tolist())
