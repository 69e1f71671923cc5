"""The reader of the tracks that are bundled with the package."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from tctoolkit.reading import TrackFile
from tctoolkit.tracks import BUNDLED_TRACKS_PATH, Tracks, load_bundled_tracks


class BundledReader:
    """IBTrACS with the US agencies' values: all basins, 1980-2024, without names."""

    published: ClassVar[bool] = True

    def fetch(self) -> list[Path]:
        return [BUNDLED_TRACKS_PATH]

    def recognizes(self, file: TrackFile) -> bool:
        return file.path == BUNDLED_TRACKS_PATH

    def read(self, file: TrackFile) -> Iterator[Tracks]:
        yield load_bundled_tracks()
