import pytest

from tctoolkit import TctError
from tctoolkit.pipelines.loss.exposure import read_exposure
from tests.unit.pipelines.loss.portfolios import compute_gross, make_locations, make_table, run_loss

pytestmark = pytest.mark.usefixtures("registry")


def write_exposure(directory, text):
    path = directory / "exposure.csv"
    path.write_text(text, encoding="utf-8")
    return path


def test_read_exposure_accepts_spreadsheet_export(tmp_path):
    text = "Florida book\n\nName;Latitude;Longitude;Sum Insured;Construction\n"
    text += "007;25,5;-80,2;1.200,50;Reinforced Concrete\n"
    [row] = read_exposure(write_exposure(tmp_path, text)).locations.itertuples()
    assert (row.site, row.lat, row.value, row.construction_code) == ("007", 25.5, 1200.5, 5150)


def test_plain_deductible_is_amount_fraction_or_percentage(tmp_path):
    text = "lat,lon,value,deductible,limit\n"
    text += "25,-80,1000,50,\n25,-80,1000,0.02,\n25,-80,1000,3%,0\n25,-80,1000,,200\n"
    assert compute_gross(write_exposure(tmp_path, text)) == pytest.approx([450, 480, 470, 200])


@pytest.mark.parametrize(
    ("lat", "cells", "expected"),
    [
        ("25.5", ["250,000", "900"], [250_000, 900]),
        ("25.5", ["$1,250,000.50", "$ 75", "$ -"], [1_250_000.5, 75, 0]),
        ("25.5", ["250.125", "1e3"], [250.125, 1000]),
        ("25,5", ["250.000", "12,5"], [250_000, 12.5]),
        ("25,5", ["250,125"], [250.125]),
        ("25", ["1.250.000 €", "1.500 €"], [1_250_000, 1500]),
        ("25", ["250,000", "1 500 000"], [250_000, 1_500_000]),
    ],
)
def test_read_exposure_parses_formatted_amounts(tmp_path, lat, cells, expected):
    text = "lat;lon;value\n" + "".join(f"{lat};-80;{cell}\n" for cell in cells)
    assert read_exposure(write_exposure(tmp_path, text)).locations["value"].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "250.000"], "line 3: value '250.000' is ambiguous"),
        (["$5", "€5"], "mixes"),
        (["12.5 €", "250.000 €"], "'250.000 €' is ambiguous"),
        (["5%"], "not a number"),
    ],
)
def test_read_exposure_rejects_unclear_amounts(tmp_path, cells, message):
    with pytest.raises(TctError, match=message):
        read_exposure(
            write_exposure(tmp_path, "lat;lon;value\n" + "".join(f"25;-80;{cell}\n" for cell in cells))
        )


def test_columns_selects_value_and_terms(caplog):
    exposure = make_table(lat=25, lon=-80, tiv_2011=1, tiv_2012=1000, wind_deductible=50, quake_deductible=9)
    with pytest.raises(TctError, match=r"no column value.*'tiv_2011' or 'tiv_2012'"):
        run_loss(exposure)
    assert compute_gross(
        exposure, columns={"value": "TIV 2012", "deductible": "wind_deductible"}
    ) == pytest.approx([450])
    assert "not applied" not in caplog.text


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ({"Wind Deductible": 5000, "AOP Deductible": 1000, "Flood Limit": 9}, 45_000),
        ({"Deductible": 1000, "Wind/Hail Ded": 2000, "Named Storm Deductible": "5%"}, 45_000),
        ({"hu_site_deductible": 0, "hu_site_limit": 20_000, "eq_site_limit": 9}, 20_000),
        ({"Deductible (%)": 2}, 48_000),
        ({"Deductible (%)": 0.02}, 48_000),
        ({"WindDedPct": 1, "Limit %": 40}, 40_000),
    ],
)
def test_wind_terms_are_found_by_title(terms, expected):
    assert compute_gross(make_table(lat=25, lon=-80, value=100_000, **terms)) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"Policy Limit": 20_000}, "'Policy Limit' may be each location's wind limit"),
        ({"Wind Ded %": 2, "Wind Ded Amount": 500}, "'Wind Ded %' or 'Wind Ded Amount' may be"),
        ({"Wind/Flood Deductible": 500}, "'Wind/Flood Deductible' may be"),
        ({"Limit (excl. flood)": 500}, "may be each location's wind limit"),
        (
            {"Hurricane Deductible": [5000, None], "Deductible": 1000},
            "row 2: 'Hurricane Deductible' is blank but 'Deductible' is not",
        ),
        ({"Deductible": 2}, "Deductible 2 is too small for an amount"),
        ({"Deductible %": 500}, "500 is not a percentage"),
    ],
)
def test_unclear_terms_are_refused(terms, message):
    with pytest.raises(TctError, match=message):
        run_loss(make_table(lat=25, lon=-80, value=100_000, **terms))


def test_empty_title_in_columns_reads_no_term(caplog):
    exposure = make_table(lat=25, lon=-80, value=1000, policy_limit=100)
    assert compute_gross(exposure, columns={"limit": ""}) == pytest.approx([500])
    assert "not applied: policy_limit." in caplog.text


def test_values_by_coverage_are_summed_unless_one_is_unknown():
    values = {"Building Value": 700, "Contents Value": 200, "BI Value": 100}
    assert read_exposure(make_table(lat=25, lon=-80, **values)).locations["value"].tolist() == [1000]
    with pytest.raises(TctError, match="Stock Value"):
        read_exposure(make_table(lat=25, lon=-80, **values, **{"Stock Value": 50}))


@pytest.mark.parametrize(
    ("values", "columns"),
    [
        ({"Building Value": 700, "Contents Value": 200, "Stock Value": 100}, {"OtherTIV": "Stock Value"}),
        ({"Building Value": 700, "Contents TIV": 300}, {}),
        ({"Building TIV": 700, "Contents Value": 300}, {}),
        ({"Total": 1000, "Building Value": 700, "Contents Value": 300}, {"value": "Total"}),
        ({"Building Value": 700, "Stock": 1000}, {"value": "", "ContentsTIV": "Stock"}),
    ],
)
def test_each_coverage_counts_once_however_it_is_named(values, columns):
    exposure = read_exposure(make_table(lat=25, lon=-80, **values), columns=columns)
    assert exposure.locations["value"].tolist() == [1000]


def test_chosen_coverage_beside_a_total_is_refused():
    with pytest.raises(TctError, match="as value=TITLE"):
        read_exposure(make_table(lat=25, lon=-80, value=700, stock=300), columns={"ContentsTIV": "stock"})


def test_iso_construction_classes_get_oed_codes():
    classes = ["Frame", "Joisted Masonry", "Non-Combustible", "Masonry Non-Combustible", "Fire Resistive"]
    locations = read_exposure(make_table(lat=25, lon=-80, value=1, construction=classes)).locations
    assert locations["construction_code"].tolist() == [5050, 5100, 5201, 5100, 5150]


def test_incomplete_rows_are_refused_or_reported(tmp_path):
    path = write_exposure(tmp_path, "lat,lon,value\n25,-80,1000\n,-80,200\n0,0,30\n25,-80,\n")
    with pytest.raises(
        TctError, match=r"line 3: .*no position in 2 and no value in 1.*skip_incomplete.* 230"
    ):
        run_loss(path)
    summary = run_loss(path, skip_incomplete=True).summary
    assert (summary["location_count"], summary["skipped_row_count"], summary["skipped_value"]) == (1, 3, 230)


def test_location_without_wind_cover_has_no_loss():
    locations = run_loss(make_locations(LocPerilsCovered=["QQ1", "qeq; ww1", "WSS"])).locations
    assert locations["aal_ground_up"].tolist() == pytest.approx([0, 500, 0])


def test_repeated_oed_location_counts_once_with_its_wind_terms():
    locations = make_locations(LocNumber="1", LocPeril=["QEQ", "WTC"], LocDed6All=[400, 100])
    assert compute_gross(locations) == pytest.approx([400])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"LocCurrency": ["USD", "usd", "EUR"]}, "row 3: LocCurrency 'EUR' differs from USD"),
        ({"BuildingTIV": -5}, "BuildingTIV -5 must be finite and at least 0"),
        ({"LocPerilsCovered": "wind"}, "'wind' is not an OED peril code"),
        ({"LocPerilsCovered": "QQ1"}, "no location covers wind"),
        ({"LocNumber": "1", "BuildingTIV": [5, 6]}, "row 2: this row repeats the LocNumber"),
    ],
)
def test_loss_refuses_invalid_exposure(columns, message):
    with pytest.raises(TctError, match=message):
        run_loss(make_locations(**columns))


def test_loss_refuses_cancelled_policy():
    accounts = make_table(AccNumber="A", PolNumber=["1", "2"], PolStatus=["Bound", "CANCELLED"])
    with pytest.raises(TctError, match="row 2: PolStatus 'CANCELLED' is not in force"):
        run_loss(make_locations(AccNumber="A"), accounts=accounts)
