"""The 100-year wind at a table of addresses.

    python site_winds.py addresses.csv winds.csv

The table needs a name or id, and `lat` and `lon` in degrees. With no arguments, three sites in Florida are
used and nothing is written.
"""

import sys
from pathlib import Path

import pandas as pd

import tctoolkit
from tctoolkit.files import write_csv
from tctoolkit.geo.box import Box
from tctoolkit.reading import read_sites

YEARS = 10_000
DEFAULT_SITES = pd.DataFrame(
    [("Miami Beach", 25.79, -80.13), ("Orlando", 28.54, -81.38), ("Pensacola", 30.42, -87.22)],
    columns=["site", "lat", "lon"],
)

sites = read_sites(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_SITES)
region = Box.around(sites["lat"], sites["lon"]).padded(0.1).rounded_out(0.1)

catalogue = tctoolkit.synth(region=region, years=YEARS).tracks
result = tctoolkit.hazard(catalogue, sites=sites)
assert result.sites is not None

print(f"m/s; {result.study.averaging}; {result.study.exposure}")
print(result.sites[["site", "wind_100y_ms", "wind_100y_low_ms", "wind_100y_high_ms"]])
if len(sys.argv) > 2:
    write_csv(result.sites, Path(sys.argv[2]))
