"""Tracks as GeoJSON."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, ClassVar

from tctoolkit.tracks import Tracks


class GeoJsonWriter:
    """A line per storm for GIS and web maps, with each fix's values as lists."""

    suffix: ClassVar[str] = ".geojson"
    allows_new_columns: ClassVar[bool] = True

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write `chunks` to `path` as one FeatureCollection."""
        from tctoolkit.geo import write_features
        from tctoolkit.tracks import serialize_metadata

        chunk_iterator = iter(chunks)
        first_chunk = next(chunk_iterator)
        features = chain.from_iterable(map(_build_features, chain([first_chunk], chunk_iterator)))
        write_features(features, path, **serialize_metadata(first_chunk))


def _build_features(tracks: Tracks) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    from tctoolkit.geo import build_line_geometry

    storm_columns = {**tracks.storms, "peak_wind_kt": tracks.peak_wind_kt}
    fix_columns = {name: values for name, values in tracks.fixes.items() if name not in ("lat", "lon")}
    for storm_index, (start, stop) in enumerate(pairwise(tracks.offsets)):
        properties = {name: values[storm_index] for name, values in storm_columns.items()}
        properties |= {name: values[start:stop] for name, values in fix_columns.items()}
        yield build_line_geometry(tracks.lat[start:stop], tracks.lon[start:stop]), properties
