import pytest

from tctoolkit.geo.regions import find_region
from tctoolkit.pipelines.synthesis.rates import RateCounter
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tests.storms import make_storm


@pytest.mark.parametrize(
    ("region", "lat", "lon", "wind_kt", "expected"),
    [
        ("mongolia", [30, 36, 42, 46.5], [124, 122, 121, 119], [120, 70, 30, 20], [0, 0, 0]),
        ("florida", 25.5, [-70, -76, -79, -81], [140, 100, 70, 70], [1, 1, 0]),
        ("bermuda", 32.3, [-66.5, -63], 100, [1, 1, 1]),  # both fixes are over 100 km away
        ("bermuda", 33.6, [-66.5, -63], 100, [0, 0, 0]),
        ("fiji", -16.8, [-178, 179], 70, [1, 1, 0]),
        ("north-atlantic", 25.5, [-70, -76], [140, 30], [1, 1, 1]),
    ],
)
def test_count_by_class_uses_the_wind_within_100_km(region, lat, lon, wind_kt, expected):
    counter = RateCounter(CatalogueScope(find_region(region)))
    assert counter.count_by_class(make_storm(lat, lon, wind_kt=wind_kt)).tolist() == expected
