import json

import numpy as np
import pytest
import shapely
from pyogrio import raw
from pyproj import Transformer

from tctoolkit import TctError
from tctoolkit.geo.regions import find_region, is_region_file_name


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("Florida", (28.5, -81.4), (33.7, -84.4)),
        ("georgia", (33.7, -84.4), (41.7, 44.8)),
        ("Réunion", (-21.1, 55.5), (-20.2, 57.5)),
        ("fiji", (-16.8, -179.95), (-21.2, -175.2)),
        ("north atlantic", (25, -90), (14, -100)),
        ("176,-20,-178,-15", (-17, -179), (-17, 170)),
    ],
)
def test_find_region_resolves_names_and_boxes(name, inside, outside):
    region = find_region(name)
    assert region.contains(*zip(inside, outside, strict=True)).tolist() == [True, False]
    assert find_region(region.name).box == region.box


def test_find_region_excludes_overseas_territories():
    assert not find_region("france").box.contains(-21.1, 55.5)


@pytest.mark.parametrize(("name", "hint"), [("flordia", "Did you mean florida"), ("western", "western-")])
def test_find_region_suggests_similar_names(name, hint):
    with pytest.raises(TctError, match=hint):
        find_region(name)


def test_find_region_joins_geojson_split_at_the_antimeridian(tmp_path):
    halves = [[[[x, -20], [x + 2, -20], [x + 2, -15], [x, -15], [x, -20]]] for x in (178, -180)]
    feature = {
        "type": "Feature",
        "properties": {},
        "geometry": {"type": "MultiPolygon", "coordinates": halves},
    }
    (path := tmp_path / "isles.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [feature]})
    )
    assert str(find_region(path).box) == "178 -20 182 -15"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<html>", "not valid GeoJSON"),
        ('{"type": "Point", "coordinates": [1, 2]}', "no polygon"),
        ('{"type": "Polygon", "coordinates": [[[0, 0], [5e5, 0], [0, 3e6], [0, 0]]]}', "degrees"),
    ],
)
def test_find_region_names_an_invalid_file_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "area.json").write_text(text)
    with pytest.raises(TctError, match=rf"area\.json.*{cause}"):
        find_region(path)


@pytest.mark.parametrize(
    ("names", "inside", "outside"),
    [
        ("Florida, texas", [(28.5, -81.4), (30.3, -97.7)], (30.5, -91.2)),
        ("tonga,fiji", [(-21.2, -175.2), (-17.8, 178.0)], (-17.7, 168.3)),
        ("north-atlantic,east-pacific", [(25, -20), (15, -170)], (15, 170)),
    ],
)
def test_find_region_merges_several_names(names, inside, outside):
    region = find_region(names)
    assert region.contains(*zip(*inside, outside, strict=True)).tolist() == [True, True, False]
    assert region.box.east - region.box.west <= 180
    assert find_region(region.name).box == region.box


def test_find_region_reads_a_state_with_its_country_as_one_name():
    assert find_region("Queensland, Australia").title == "Queensland"
    with pytest.raises(TctError, match="'united-states' already contains 'georgia'"):
        find_region("Georgia, USA")


@pytest.mark.parametrize(
    ("name", "driver", "crs"),
    [("area.shp", None, "EPSG:32617"), ("area.gpkg", None, "EPSG:3857"), ("area.kmz", "LIBKML", "EPSG:4326")],
)
def test_find_region_reprojects_the_polygons_of_a_gis_file(tmp_path, name, driver, crs):
    transformer = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    polygons = shapely.transform(
        np.array([shapely.box(-82, 25, -81, 26), shapely.box(-80.5, 27, -80, 28)]),
        transformer.transform,
        interleaved=False,
    )
    raw.write(
        tmp_path / name, shapely.to_wkb(polygons), [], [], driver=driver, geometry_type="Polygon", crs=crs
    )
    region = find_region(str(tmp_path / name))
    assert region.contains([25.5, 27.5, 26.5], [-81.5, -80.2, -81]).tolist() == [True, True, False]
    assert str(region.box) == "-82 25 -80 28"
    assert is_region_file_name(region.name)


@pytest.mark.parametrize(
    ("region", "message"),
    [("florida,香港", "unknown region '香港'"), ("香港", "'香港'"), ("absent.geojson", "no such file")],
)
def test_find_region_names_unusable_argument(region, message):
    with pytest.raises(TctError, match=message):
        find_region(region)


@pytest.mark.parametrize(
    ("region", "own_city", "foreign_cities"),
    [
        ("texas", "El Paso", {"Reynosa", "Nuevo Laredo"}),
        ("california", "San Diego", {"Mexicali"}),
        ("hong-kong", "Hong Kong", {"Shenzhen"}),
        ("new-jersey", "Newark", {"New York City", "Philadelphia"}),
    ],
)
def test_region_cities_exclude_cities_across_border(region, own_city, foreign_cities):
    city_names = {city.name for city in find_region(region).cities}
    assert own_city in city_names
    assert not city_names & foreign_cities


def test_find_region_rejects_projected_shapefile_without_prj(tmp_path):
    path, polygons = tmp_path / "zone.shp", shapely.to_wkb([shapely.box(5e5, 2.8e6, 6e5, 2.9e6)])
    raw.write(path, polygons, [], [], geometry_type="Polygon", crs="EPSG:32617")
    path.with_suffix(".prj").unlink()
    with pytest.raises(TctError, match=r"zone\.shp: .*\.prj file"):
        find_region(path)


@pytest.mark.parametrize("name", ["kiribati", "north-abaco", "tafea", "lakshadweep", "wake-atoll", "rotuma"])
def test_region_without_large_city_has_default_site(name):
    region = find_region(name)
    assert region.cities
    assert all(region.box.padded(0.1).contains(city.lat, city.lon) for city in region.cities)
