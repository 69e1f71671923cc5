import numpy as np
import shapely

from tctoolkit.geo import geojson


def test_line_geometry_splits_at_the_antimeridian_as_in_rfc_7946():
    eastward = geojson.build_line_geometry(np.array([40.0, 50]), np.array([170.0, -170]))
    assert eastward["coordinates"] == [[[170, 40], [180, 45]], [[-180, 45], [-170, 50]]]
    westward = geojson.build_line_geometry(np.array([50.0, 40]), np.array([-170.0, 170]))
    assert westward["coordinates"] == [[[-170, 50], [-180, 45]], [[180, 45], [170, 40]]]


def test_line_geometry_of_one_position_is_a_point():
    assert geojson.build_line_geometry(np.array([1.0]), np.array([200.0])) == {
        "type": "Point",
        "coordinates": [-160, 1],
    }


def test_polygon_geometry_is_split_and_counterclockwise():
    parts = shapely.geometry.shape(
        geojson.build_polygon_geometry(shapely.box(170, 40, 190, 50, ccw=False))
    ).geoms
    assert sorted(part.bounds for part in parts) == [(-180, 40, -170, 50), (170, 40, 180, 50)]
    assert all(part.exterior.is_ccw for part in parts)
