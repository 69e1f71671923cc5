"""Follow a storm's remnant through your own imagery.

    python follow_remnant.py frames.nc fixes.csv

The imagery is NetCDF or GeoTIFF with a frame every 3 hours: a file, a directory or a glob. The table needs
`storm_id`, `time`, `lat` and `lon`. With no arguments, a simulated storm that crosses northern Australia
replaces both. The results go to `remnant/`.
"""

import sys

import pandas as pd
import xarray as xr

import tctoolkit
from tctoolkit.geo.box import Box
from tctoolkit.scene import open_scenes


def simulate_inputs() -> tuple[xr.Dataset, pd.DataFrame]:
    """Return two days of frames as an xarray Dataset, and the fixes of the first 12 hours."""
    track = pd.DataFrame({"storm_id": "SIMULATED", "time": pd.date_range("2015-02-19", periods=9, freq="6h")})
    track = track.assign(
        lat=-11.5 - 0.5 * track.index, lon=135.5 - 0.4 * track.index, wind_kt=80 - 7 * track.index
    )
    scene = open_scenes(tctoolkit.read_tracks(track), "simulated")[0]
    frames = scene.to_xarray(Box.parse("127,-21,141,-6"), resolution_deg=0.125)[["image"]]
    return frames.sel(time=slice(track["time"].max())).load(), track.head(3)


imagery, fixes = sys.argv[1:3] if len(sys.argv) > 1 else simulate_inputs()

result = tctoolkit.run_track("gan", imagery=imagery, tracks=fixes, follow=True, out="remnant")
assert result.extended is not None

remnant = result.extended.to_pandas().query("track_type == 'extended'")
print(f"Centers after the last fix{', in simulated imagery' if result.simulated else ''}:")
print(remnant[["storm_id", "time", "lat", "lon"]].round({"lat": 2, "lon": 2}).to_string(index=False))
print("The animation is in remnant/report.html, and the whole track in remnant/extended.csv.")
