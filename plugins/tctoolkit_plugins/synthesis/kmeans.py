"""HurriCast's seeder."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random
from scipy.cluster.vq import kmeans2, vq

from tctoolkit import Tracks, setting
from tctoolkit.files import NamedArrays
from tctoolkit.geo import to_cartesian_km
from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit_plugins.synthesis._shapes import resample_to_points

_RESTART_COUNT, _ITERATION_COUNT = 3, 15


@dataclass(frozen=True)
class KMeans:
    """Clusters whole tracks, and draws seeds from each cluster in proportion to its weight."""

    clusters: int = setting(16, "number of track clusters", ge=1)
    share: float = setting(
        1.0, "fraction of each cluster, nearest its centroid, that supplies seeds", gt=0, le=1
    )

    def fit(self, history: Tracks, rng: Random) -> NamedArrays:
        """Cluster the tracks, and assign each seed its sampling weight. See `Seeder.fit`."""
        points = resample_to_points(history)
        shapes = to_cartesian_km(points[..., 0], points[..., 1]).reshape(len(history), -1)
        # Tracks that differ only by rounding error cannot fill separate clusters.
        cluster_count = min(self.clusters, len(np.unique(shapes.round(3), axis=0)))
        clusterings = (_cluster_shapes(shapes, cluster_count, rng) for _ in range(_RESTART_COUNT))
        labels, centroid_distances = min(clusterings, key=lambda clustering: np.sum(clustering[1] ** 2))
        storm_weights = history.storms.get("weight", np.ones(len(history)))
        seeds, seed_weights = [], []
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            seed_count = int(np.ceil(self.share * len(members)))
            seeds.append(members[np.argsort(centroid_distances[members])][:seed_count])
            # Pooling the weights shifts the mix of clusters without concentrating it on a few storms.
            seed_weights.append(np.full(seed_count, storm_weights[members].sum() / seed_count))
        return {"seeds": np.concatenate(seeds), "weights": np.concatenate(seed_weights)}

    def draw(self, model: NamedArrays, count: int, rng: Random) -> IntArray:
        """Draw seeds by systematic sampling, which matches each cluster's weight. See `Seeder.draw`."""
        cumulative_weights = np.cumsum(model["weights"])
        positions = (np.arange(count) + rng.random()) * cumulative_weights[-1] / max(count, 1)
        return rng.permutation(model["seeds"][np.searchsorted(cumulative_weights[:-1], positions, "right")])


def _cluster_shapes(shapes: FloatArray, cluster_count: int, rng: Random) -> tuple[IntArray, FloatArray]:
    """Return each shape's cluster label, and its distance from the centroid."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # an empty cluster supplies no seed
        centroids, _ = kmeans2(shapes, cluster_count, _ITERATION_COUNT, minit="++", rng=rng)
    labels, distances = vq(shapes, centroids)
    return labels.astype(np.int64), distances
