"""`write_tracks` and `convert`: writing tracks in any registered format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tctoolkit import registry
from tctoolkit.files import write_atomically
from tctoolkit.files.sources import expand_user_path
from tctoolkit.interfaces.writing import Writer
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError, create_file_error
from tctoolkit.runtime.plugin_usage import describe_unused_settings, track_plugin_usage
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.chunks import align_chunks
from tctoolkit.tracks.seasons import Seasons

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STORMS_PER_CHUNK = 10_000


@dataclass(frozen=True)
class ConversionResult:
    """The path that was written, and the numbers of storms and fixes in it."""

    path: Path
    storms: int
    fixes: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """Read back and draw at most the first 10,000 storms on `ax` or a new figure, and return the axes."""
        from tctoolkit.reading import stream_tracks

        return next(stream_tracks(self.path)).plot(ax, title=self.path.name)


def write_tracks(
    tracks: Tracks | Iterable[Tracks],
    path: str | PathLike[str],
    *,
    format: str | None = None,
    force: bool = False,
    settings: Settings | None = None,
) -> ConversionResult:
    """Write tracks atomically.

    Parameters
    ----------
    tracks
        The tracks, or their consecutive chunks. Every chunk must have the years, area, region and climate of
        the first. Formats with one schema per file refuse a column that the first chunk lacks.
    path
        The output file, or directory for a format such as "climada".
    format
        The name of a writer plugin. By default the suffix of `path` selects it.
    force
        Whether to replace an existing file. A directory that contains files is never replaced.
    settings
        Plugin settings.

    Returns
    -------
    ConversionResult
    """
    path = expand_user_path(path)
    if format in registry.list_plugin_names("footprint-writer"):
        raise TctError(f"{format} files contain winds, not tracks: `tct hazard` writes that format")
    writer: Writer = registry.create_plugin("writer", format or _infer_format(path), settings)
    if path.is_dir() and (writer.suffix or any(path.iterdir())):
        raise create_file_error(path, "this directory already exists: choose another name")
    if path.is_file() and path.stat().st_size and not force:
        raise create_file_error(path, "this file already exists: choose another name, or pass force=True")
    storm_count = fix_count = 0

    def iterate_and_count_chunks() -> Iterator[Tracks]:
        nonlocal storm_count, fix_count
        chunks = tracks.iterate_batches(_STORMS_PER_CHUNK) if isinstance(tracks, Tracks) else tracks
        allow_new_columns = getattr(writer, "allows_new_columns", False)
        for chunk in align_chunks(chunks, path, allow_new_columns=allow_new_columns):
            storm_count += len(chunk)
            fix_count += len(chunk.time)
            yield chunk

    with write_atomically(path) as staging_path:
        writer.write(iterate_and_count_chunks(), staging_path)
    return ConversionResult(path, storm_count, fix_count)


def convert(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    format: str | None = None,
    storm: str | None = None,
    seasons: Seasons | None = None,
    force: bool = False,
    settings: Settings | None = None,
) -> ConversionResult:
    """Read tracks in any supported format, and write them in another.

    Parameters
    ----------
    source
        A file, directory, glob or archive name, as in `read_tracks`.
    out, format, force
        The `path`, `format` and `force` of `write_tracks`.
    storm
        Convert only this storm, given as `ID` or `NAME:SEASON`.
    seasons
        Convert only these seasons.
    settings
        Plugin settings.

    Returns
    -------
    ConversionResult
    """
    from tctoolkit.reading import stream_tracks

    registry.check_settings(settings)
    source_path, output_path = expand_user_path(source), expand_user_path(out)
    if source_path.exists() and output_path.exists() and source_path.samefile(output_path):
        raise create_file_error(out, "it is also the input: choose another name")
    with track_plugin_usage() as used_plugins:
        chunks = stream_tracks(source, storm=storm, seasons=seasons, settings=settings)
        conversion = write_tracks(
            progress.iterate_with_progress(chunks, "Converting"),
            out,
            format=format,
            force=force,
            settings=settings,
        )
    for message in describe_unused_settings(settings, used_plugins):
        log_warning(message)
    return conversion


def _infer_format(path: Path) -> str:
    writers = registry.create_available_plugins("writer")
    for name, writer in writers.items():
        if path.suffix and writer.suffix == path.suffix.lower():
            return name
    raise create_file_error(path, f"its suffix matches no format: pass format={'|'.join(writers)}")
