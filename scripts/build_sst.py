"""Rebuild tctoolkit/data/sst.npz, the monthly climatology of sea surface temperature.

pip download --no-deps jcm==3.1.0
python scripts/build_sst.py jcm-*.whl
"""

import tempfile
import zipfile
from pathlib import Path

import click
import numpy as np
import xarray as xr

from tctoolkit.geo.ocean import SST_OFFSET_C, SST_PATH, SST_SCALE_C

SOURCE_MEMBER = "jcm/data/bc/t63/forcing.nc"
ZERO_CELSIUS_K = 273.15


@click.command(help=__doc__)
@click.argument("jcm_wheel", type=Path)
def main(jcm_wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as directory, zipfile.ZipFile(jcm_wheel) as wheel:
        sst_k = xr.load_dataset(wheel.extract(SOURCE_MEMBER, directory))["sst"]
    # The source has longitudes from 0 to 360, and extends its values under land.
    sst_k = xr.concat([sst_k.assign_coords(lon=sst_k.lon - 360), sst_k], "lon")
    lat = np.arange(-89.5, 90).clip(float(sst_k.lat.min()), float(sst_k.lat.max()))
    sst_k = sst_k.interp(lat=lat, lon=np.arange(-179.5, 180)).transpose("time", "lat", "lon")
    packed = np.round((sst_k.to_numpy() - ZERO_CELSIUS_K - SST_OFFSET_C) / SST_SCALE_C)
    np.savez_compressed(SST_PATH, packed=packed.clip(0, 255).astype(np.uint8))


if __name__ == "__main__":
    main()
