import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import TctError
from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import displace_position


def test_grid_axes_include_the_box_edges():
    lat, lon = Box.parse("-88,24,-79.5,31").build_grid_axes(0.1)
    assert (len(lat), len(lon), lat[-1], lon[-1]) == (71, 86, 31, -79.5)


@pytest.mark.parametrize("text", ["176,-20,-178,-15", "176, -20, 182, -15", "[-184 -20 -178 -15]"])
def test_box_crosses_the_antimeridian_in_any_convention(text):
    box = Box.parse(text)
    assert box == Box(176, -20, 182, -15) == Box.around([-20, -15], [-178, 176])
    assert box.contains(-17, [177, -179, 181, -177, 0]).tolist() == [True, True, True, False, False]


@pytest.mark.parametrize("text", ["1,2,3", "-80,31,-79,24", "-79,24,-88,31", "24,-100,31,-80", "nan,1,2,3"])
def test_parse_rejects_an_invalid_box(text):
    with pytest.raises(TctError, match="WEST,SOUTH,EAST,NORTH"):
        Box.parse(text)


@pytest.mark.parametrize(
    ("resolution", "cause"), [(1e-7, "limit"), (0, "above 0"), (float("nan"), "above 0")]
)
def test_grid_axes_reject_an_invalid_resolution(resolution, cause):
    with pytest.raises(TctError, match=cause):
        Box(-88, 24, -79, 31).build_grid_axes(resolution)


@given(st.floats(-60, 55), st.floats(-180, 180), st.floats(-350, 350), st.floats(-350, 350))
def test_pad_by_km_contains_all_positions_within_the_distance(south, west, east_km, north_km):
    box = Box.from_edges(west, south, west + 5, south + 5)
    corners = ([box.south, box.north], [[box.west], [box.east]])
    assert box.pad_by_km(500).contains(*displace_position(*corners, east_km, north_km)).all()
