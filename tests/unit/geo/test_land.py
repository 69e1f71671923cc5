import numpy as np

from tctoolkit.geo.land import compute_coast_distance_km, is_land


def test_is_land_classifies_known_positions():
    orlando, alice_springs, viti_levu, gulf, missing = (
        (28.5, -81.4),
        (-23.7, 133.9),
        (-17.8, 178),
        (25, 270),
        (np.nan, 0),
    )
    positions = np.array([orlando, alice_springs, viti_levu, gulf, missing])
    assert is_land(*positions.T).tolist() == [True, True, True, False, False]


def test_coast_distance_matches_point_nemo():
    # Its three nearest islets are smaller than a cell, so the mask can only put land further away.
    assert 2680 < compute_coast_distance_km(-48.877, -123.393) < 2850
