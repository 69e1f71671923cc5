import numpy as np
import pytest
import rasterio

from tctoolkit import files


def test_write_geotiff_georeferences_values(tmp_path):
    lat, lon = np.array([24.0, 24.5]), np.array([-81.0, -80.5, -80.0])
    files.write_geotiff({"sum": np.add.outer(lat, 2 * lon)}, lat, lon, 0.5, tmp_path / "a.tif", units="m/s")
    with rasterio.open(tmp_path / "a.tif") as tiff:
        assert next(tiff.sample([(-80.1, 24.4)])).tolist() == [24.5 - 160]
        assert (tiff.descriptions, tiff.units) == (("sum",), ("m/s",))


@pytest.mark.parametrize("resolution_deg", [0.1, 0.25, 0.07])
def test_write_geotiff_is_sampled_in_either_longitude_convention(tmp_path, resolution_deg):
    lat, lon = np.array([-17.0]), np.arange(176, 182.01, resolution_deg)
    files.write_geotiff({"lon": lon[None]}, lat, lon, resolution_deg, tmp_path / "fiji.tif")
    with rasterio.open(tmp_path / "fiji.tif") as tiff:
        *sampled, greenwich = np.ravel(
            list(tiff.sample([(x, -17) for x in (178, -178.8, 181.2, -179.99, 0)]))
        )
    assert sampled == pytest.approx([178, 181.2, 181.2, 180.01], abs=resolution_deg)
    assert np.isnan(greenwich)
