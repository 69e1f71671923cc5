"""Simulates a region and a period, with the storms that the bundled tracks have there."""

import numpy as np

from tctoolkit.runtime import HOUR, DatetimeArray, TctError, limits
from tctoolkit.scene import FRAME_STEP, Layer, SceneQuery
from tctoolkit.tracks import Tracks, load_bundled_tracks
from tctoolkit_plugins.scenes.simulated.cyclone import Cyclone
from tctoolkit_plugins.scenes.simulated.renderer import SceneRenderer, create_storm_rngs
from tctoolkit_plugins.scenes.simulated.trajectory import Trajectory, simulate_storm_trajectory

_MAX_REMNANT_DURATION = 102 * HOUR


def build_region_layer(query: SceneQuery, seed: int, image_channel: str | None) -> Layer:
    """Build a 3-hourly layer for the region and period of `query`.

    Parameters
    ----------
    query : SceneQuery
    seed : int
    image_channel : {"infrared", "water-vapour"} or None
        None renders no image.
    """
    times = query.list_times(FRAME_STEP, "simulated")
    if not len(times):
        raise TctError(f"no 3-hourly frame from start={query.start} to end={query.end} is in the past")
    limits.MAX_SIMULATED_FRAMES.check_amount(len(times), "imagery='simulated' from start to end")
    bundled = load_bundled_tracks()
    is_near = (bundled.time >= times[0] - _MAX_REMNANT_DURATION) & (bundled.time <= times[-1])
    if query.box is not None:
        is_near &= query.box.padded(10).contains(bundled.lat, bundled.lon)
    storms = bundled.select(bundled.per_storm(np.logical_or, is_near))
    elapsed_h = (times - times[0]) / HOUR
    cyclones, true_tracks = [], [storms.select([])]
    for storm in map(storms.select, range(len(storms))):
        remnant_rng, structure_rng = create_storm_rngs(storm, seed, 2)
        trajectory = _simulate_in_period(storm, times, remnant_rng)
        cyclones.append(Cyclone.create_random(trajectory, elapsed_h, structure_rng))
        true_tracks.append(trajectory.build_track(storm, times))
    renderer = SceneRenderer.create_random(
        np.random.default_rng(seed),
        image_channel,
        Tracks.concat(true_tracks),
        times,
        cyclones,
        steering_kmh=np.zeros((2, len(times))),
        origin_lon=180.0 if query.box is None else query.box.center_lon,
    )
    return renderer.build_layer()


def _simulate_in_period(storm: Tracks, times: DatetimeArray, rng: np.random.Generator) -> Trajectory:
    """Simulate a storm's whole life, and select `times` from it. Its amplitude is 0 before genesis."""
    first_time = storm.time[0] + (times[0] - storm.time[0]) % FRAME_STEP
    life_times = np.arange(first_time, max(times[-1], storm.time[-1]) + FRAME_STEP, FRAME_STEP)
    life = simulate_storm_trajectory(storm, life_times, rng)
    indices = np.searchsorted(life_times, times)
    amplitude = life.amplitude[indices] * (times >= first_time)
    return Trajectory(life.lat[indices], life.lon[indices], life.wind_kt[indices], amplitude)
