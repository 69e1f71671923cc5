"""A simulated catalogue with known return periods."""

from dataclasses import replace

import numpy as np

from tctoolkit import Tracks
from tctoolkit.geo.box import Box
from tests.storms import make_storm

REGION = "-51,24,-49,26"


def make_ranked_catalogue(years=300, lon=-50.0, hemisphere=1):
    """Make 30 storms on one poleward track, one in each odd year: 156, 152, ... 40 kt."""
    lat = hemisphere * np.array([21, 25, 29])
    storms = [make_storm(lat, lon, f"S{n}", wind_kt=156 - 4 * n, rmw_km=30) for n in range(30)]
    tracks = Tracks.concat(storms).with_storms(year=2 * np.arange(30) + 1)
    area = Box.from_edges(lon - 2, hemisphere * 25 - 2, lon + 2, hemisphere * 25 + 2)
    return replace(tracks, years=years, complete_area=area)


def make_eyewall_site(lon=-50.0, hemisphere=1):
    """Make a site at the radius of maximum wind, on the storms' stronger side."""
    return {
        "site": ["eyewall"],
        "lat": [hemisphere * 25.0],
        "lon": [lon + 30 / 111.12 / np.cos(np.radians(25))],
    }
