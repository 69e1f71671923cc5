"""GDAL, on which GIS tools are built, locates the values of the hazard maps."""

import numpy as np
import pytest
import rasterio

from tctoolkit import hazard


def test_hazard_maps_are_georeferenced_across_the_antimeridian(tmp_path):
    result = hazard("bundled", region="fiji", resolution=0.5, footprints=True, out=tmp_path, report=False)
    cell = result.maps["wind"].isel(return_period=0).sel(lat=-18, lon=181.2, method="nearest")
    lat, lon = cell.lat.item(), cell.lon.item()
    assert cell > 20
    with rasterio.open(tmp_path / "return_periods.tif") as tiff:
        assert next(tiff.sample([(lon - 360, lat)]))[0] == pytest.approx(cell.item())
    for name in ("return_periods.nc", "footprints.nc"):
        with rasterio.open(f"netcdf:{tmp_path / name}:wind") as raster:
            assert raster.crs.to_epsg() == 4326
            assert np.ptp(raster.bounds[1::2]) == pytest.approx(0.5 * result.maps.sizes["lat"])
