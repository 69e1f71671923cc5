import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.geo.sphere import (
    compute_bearing_deg,
    compute_distance_km,
    displace_position,
    offset_km,
    to_cartesian_km,
    wrap_lon,
)

LATITUDES, LONGITUDES, OFFSETS_KM = st.floats(-75, 75), st.floats(-360, 360), st.floats(-3000, 3000)


def test_distance_and_bearing_match_the_aviation_formulary():
    route = (33 + 57 / 60, -(118 + 24 / 60), 40 + 38 / 60, -(73 + 47 / 60))
    assert compute_distance_km(*route) / 6371 == pytest.approx(0.623585, abs=1e-6)
    assert compute_bearing_deg(*route) == pytest.approx(66, abs=0.2)


def test_offset_km_crosses_the_antimeridian_eastward():
    east, north = offset_km(0, 179.5, 0, -179.5)
    assert (east, north) == pytest.approx((111.195, 0), abs=1e-3)


@given(LATITUDES, LONGITUDES, OFFSETS_KM, OFFSETS_KM)
def test_offset_km_inverts_displace_position(lat, lon, east, north):
    assert offset_km(lat, lon, *displace_position(lat, lon, east, north)) == pytest.approx(
        (east, north), abs=1e-3
    )


@given(LATITUDES, LONGITUDES, OFFSETS_KM, OFFSETS_KM)
def test_displace_position_is_symmetric_about_the_equator(lat, lon, east, north):
    destination, mirrored = (
        displace_position(lat, lon, east, north),
        displace_position(-lat, lon, east, -north),
    )
    assert compute_distance_km(-destination[0], destination[1], *mirrored) < 1e-3


@given(LATITUDES, LONGITUDES, LATITUDES, LONGITUDES)
def test_cartesian_chords_agree_with_great_circle_distances(lat, lon, to_lat, to_lon):
    chord = np.linalg.norm(to_cartesian_km(lat, lon) - to_cartesian_km(to_lat, to_lon))
    assert chord == pytest.approx(
        2 * 6371 * np.sin(compute_distance_km(lat, lon, to_lat, to_lon) / 2 / 6371), abs=1e-3
    )


def test_wrap_lon_preserves_values_in_range_exactly():
    assert wrap_lon([-80.1, 179.9, 180, 358, -181]).tolist() == [-80.1, 179.9, -180, -2, 179]
    assert wrap_lon(np.nextafter(180, 0)) == np.nextafter(180, 0)
