import numpy as np

from tctoolkit.geo.basins import find_basin_code
from tctoolkit.tracks.bundled import load_bundled_tracks


def test_basin_codes_agree_with_ibtracs():
    tracks = load_bundled_tracks()
    basin_codes = find_basin_code(tracks.lat[tracks.first], tracks.lon[tracks.first])
    assert np.mean(basin_codes == tracks.storms["basin"]) > 0.995
