import numpy as np

from tctoolkit import Tracks
from tctoolkit_plugins.synthesis.kmeans import KMeans
from tests.unit.pipelines.synthesis.records import make_seasons

TWO_CLUSTERS = Tracks.concat([make_seasons([15], lon=-176.0), make_seasons([5], lon=150.0)])


def draw_seeds(seeder, tracks, count):
    rng = np.random.default_rng(0)
    return seeder.draw(seeder.fit(tracks, rng), count, rng)


def test_kmeans_draws_clusters_in_proportion_to_size():
    assert np.count_nonzero(draw_seeds(KMeans(2), TWO_CLUSTERS, 8) < 15) == 6
    assert np.bincount(draw_seeds(KMeans(2), TWO_CLUSTERS, 200)).tolist() == [10] * 20


def test_kmeans_share_selects_storms_nearest_the_centroid():
    assert np.bincount(draw_seeds(KMeans(2, share=0.2), TWO_CLUSTERS, 40)).nonzero()[0].tolist() == [
        6,
        7,
        8,
        17,
    ]


def test_kmeans_pools_weights_within_a_cluster():
    weighted = TWO_CLUSTERS.with_storms(weight=[1.0] * 19 + [11.0])
    assert np.bincount(draw_seeds(KMeans(2), weighted, 300)).tolist() == [10] * 15 + [30] * 5


def test_kmeans_accepts_fewer_tracks_than_clusters():
    assert sorted(draw_seeds(KMeans(), make_seasons([1, 1, 1]), 3)) == [0, 1, 2]
