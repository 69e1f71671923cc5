from tctoolkit.geo import Box, Grid


def test_cover_box_aligns_cell_edges_to_the_resolution():
    grid = Grid.cover_box(Box(-80.7, 24.2, -79.1, 25.0), 1.0)
    assert (grid.lat.tolist(), grid.lon.tolist()) == ([24.5], [-80.5, -79.5])


def test_find_cell_index_crosses_the_antimeridian():
    grid = Grid.from_box(Box(179, -17, 181, -16), 1.0)
    assert grid.shape == (2, 3)
    assert grid.find_cell_index([-17, -16.2, -16, -10], [179, -179.2, 0, 180]).tolist() == [0, 5, -1, -1]
