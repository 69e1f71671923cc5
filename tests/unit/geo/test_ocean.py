import numpy as np
import pytest

from tctoolkit.geo import sample_sst_c
from tctoolkit.tracks import MS_PER_KT, compute_potential_intensity_kt


def test_sample_sst_matches_ship_climatology_in_the_gulf_of_mexico():
    times = np.array(["2001-02-15", "1950-05-16", "2030-08-16"], "datetime64[s]")
    sst_c, winter_sst_c = sample_sst_c(np.full(3, 25.0), [-89, 271, -89], times)
    assert sst_c == pytest.approx([23.5, 26.4, 29.6], abs=0.7)  # COADS at 25°N, 89°W
    assert winter_sst_c == pytest.approx(23.5, abs=0.7)


def test_sample_sst_is_continuous_across_new_year_and_the_antimeridian():
    times = np.array(["2000-12-31T23", "2001-01-01T01"], "datetime64[s]")
    sst_c, _ = sample_sst_c([-20, -20], [179.99, -180], times)
    assert sst_c[0] == pytest.approx(sst_c[1], abs=0.2)


def test_potential_intensity_matches_demaria_and_kaplan():
    assert compute_potential_intensity_kt([28, 30]) * MS_PER_KT == pytest.approx([67.03, 84.0], abs=0.01)
