import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError
from tctoolkit.pipelines.synthesis import enso
from tctoolkit.pipelines.synthesis.enso import EL_NINO, LA_NINA, NEUTRAL, UNKNOWN_PHASE
from tctoolkit.pipelines.synthesis.enso_index import read_enso_record
from tests.unit.pipelines.synthesis.records import load_history, load_record


def get_bundled_phases(basin):
    phases = enso.BUNDLED_ENSO_RECORD.get_phases(basin, load_record(basin).seasons)
    return phases, enso.compute_phase_frequencies(phases)


def test_bundled_record_names_southern_seasons_by_their_january():
    seasons = np.array([1949, 1997, 1998, 1999, 2013])
    get_phases = enso.BUNDLED_ENSO_RECORD.get_phases
    assert get_phases("NA", seasons).tolist() == [UNKNOWN_PHASE, EL_NINO, LA_NINA, LA_NINA, NEUTRAL]
    assert get_phases("SP", seasons[2:]).tolist() == [EL_NINO, LA_NINA, NEUTRAL]


def test_rate_factors_halve_atlantic_hurricanes_in_el_nino_and_keep_the_mean():
    phases, frequencies = get_bundled_phases("NA")
    factors = enso.estimate_rate_factors(load_record("NA"), phases, frequencies)
    assert 0.48 < factors[EL_NINO, 1] / factors[LA_NINA, 1] < 0.6  # 0.48 is observed, and shrinkage raises it
    assert frequencies @ factors == pytest.approx(1)


def test_rate_factors_are_shrunk_when_phases_are_random():
    record, (phases, frequencies), rng = load_record("NA"), get_bundled_phases("NA"), np.random.default_rng(0)
    shrunk, raw = [], []
    for _ in range(100):
        shuffled = rng.permutation(phases)
        shrunk.append(enso.estimate_rate_factors(record, shuffled, frequencies)[EL_NINO, 0] - 1)
        raw.append(record.counts[shuffled == EL_NINO, 0].mean() / record.counts[:, 0].mean() - 1)
    assert np.median(np.abs(shrunk)) == pytest.approx(0, abs=1e-9)
    assert np.mean(np.abs(shrunk)) < 0.45 * np.mean(np.abs(raw))


def test_rate_factors_are_one_for_a_few_seasons():
    record = load_record("NA", "1995:1999")
    phases = enso.BUNDLED_ENSO_RECORD.get_phases("NA", record.seasons)
    assert enso.estimate_rate_factors(
        record, phases, enso.compute_phase_frequencies(phases)
    ) == pytest.approx(1)


def test_storm_weights_shift_south_pacific_genesis_east_in_el_nino():
    history, (phases, frequencies) = load_history("SP"), get_bundled_phases("SP")
    weights = enso.estimate_storm_weights(history, load_record("SP").seasons, phases, frequencies)
    mean_lon = weights @ (history.lon[history.first] % 360) / weights.sum(axis=1)
    assert 5 < mean_lon[EL_NINO] - mean_lon[LA_NINA] < 10  # 9° is observed
    assert frequencies @ weights == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "season,phase\n1997,El Niño\n1998,LA NINA\n1999,neutral\n2000,\n",
        "Year;Index\n1997;0,5\n1998;-1,3\n1999;0,49\n",
        "year,month,index\n1997,8,0\n1997,9,0\n1997,10,1.5\n1998,8,-1\n1998,9,-1\n1998,10,0\n"
        "1999,8,0\n1999,9,1\n1999,10,0\n2000,9,3\n",
        " SEAS  YR   TOTAL   ANOM\n  ASO 1997  28.85   2.14\n  SON 1997  29.08   0.00\n"
        "  ASO 1998  25.44  -1.31\n  ASO 1999  26.50  -0.16\n",
    ],
)
def test_read_enso_record_accepts_each_layout(tmp_path, text):
    path = tmp_path / "index.txt"
    path.write_text(text, encoding="utf-8")
    assert read_enso_record(path).northern == {1997: EL_NINO, 1998: LA_NINA, 1999: NEUTRAL}


def test_read_enso_record_joins_december_to_the_next_southern_season():
    monthly = pd.DataFrame({"year": [1997, 1998, 1998], "month": [12, 1, 2], "index": [1.5, 0, 0]})
    assert read_enso_record(monthly).southern == {1998: EL_NINO}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("season,value\n1997,1\n", "phase or index"),
        ("season,phase\n1997,warm\n", "line 2.*'warm'"),
        ("season,index\n1997,1\n1997,2\n", "line 3.*twice"),
        ("season,index\n1997,-99.9\n", "leave missing values blank"),
        ("year,month,index\n1997,13,1\n", "from 1 to 12"),
    ],
)
def test_read_enso_record_names_file_and_cause(tmp_path, text, message):
    path = tmp_path / "index.csv"
    path.write_text(text)
    with pytest.raises(TctError, match=f"index.csv.*{message}"):
        read_enso_record(path)
