"""The public functions that read tracks and forecasts."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from os import PathLike

import pandas as pd

from tctoolkit import registry
from tctoolkit.files.sources import is_plugin_name
from tctoolkit.reading.batches import read_small_files
from tctoolkit.reading.catalogues import concatenate_catalogues, is_catalogue
from tctoolkit.reading.context import ParseContext
from tctoolkit.reading.merging import FileGroup, merge_tracks
from tctoolkit.reading.rows import FORECAST_COLUMNS
from tctoolkit.reading.selection import select_seasons, select_storm
from tctoolkit.reading.sources import (
    Readers,
    SourceFile,
    create_readers,
    open_with_readers,
    read_data_frame,
    read_file,
    resolve_track_files,
)
from tctoolkit.reading.unreadable_files import skip_unreadable_files
from tctoolkit.reading.validation import fill_season_and_basin
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import Seasons

Source = str | PathLike[str] | Tracks | pd.DataFrame
Sources = Source | Sequence[Source]
"""A file, directory, glob pattern or archive name, tracks or a table in memory, or several of these."""

_Input = SourceFile | Tracks | pd.DataFrame
_STORMS_PER_CHUNK = 10_000
_CATALOGUE_SAMPLE_STORMS = 100


def read_tracks(
    source: Sources = "bundled",
    *,
    storm: str | None = None,
    seasons: Seasons | None = None,
    settings: Settings | None = None,
) -> Tracks:
    """Read and validate the tracks of one source, or merge those of several.

    Parameters
    ----------
    source
        A file, directory, glob pattern, archive name, `Tracks` or data frame, or a list of these.
    storm
        Selects one storm by its id, its name or `NAME:SEASON`.
    seasons
        Selects the storms of these seasons.
    settings
        Plugin settings, such as `{"table": {"wind_unit": "kt"}}`.

    Returns
    -------
    Tracks
        Times in UTC, 1-minute winds in kt, pressures in hPa and radii in km.
    """
    chunks = list(_read_selection(source, storm, seasons, settings))
    return chunks[0] if len(chunks) == 1 else Tracks.concat(chunks)


def stream_tracks(
    source: Sources = "bundled",
    *,
    storm: str | None = None,
    seasons: Seasons | None = None,
    settings: Settings | None = None,
) -> Iterator[Tracks]:
    """Read tracks in chunks, so that a catalogue is never in memory at once.

    Parameters
    ----------
    source, storm, seasons, settings
        As for `read_tracks`.

    Yields
    ------
    Tracks
        At least one chunk, of at most 10,000 whole storms.
    """
    for chunk in _read_selection(source, storm, seasons, settings):
        yield from chunk.iterate_batches(_STORMS_PER_CHUNK) if len(chunk) > _STORMS_PER_CHUNK else [chunk]


def read_forecasts(source: Sources, *, settings: Settings | None = None) -> pd.DataFrame:
    """Read the forecasts of those sources that have any, such as ATCF a-decks.

    Parameters
    ----------
    source, settings
        As for `read_tracks`.

    Returns
    -------
    pandas.DataFrame
        The columns `FORECAST_COLUMNS`, with no rows if no source has forecasts. An intensity model has no
        position. The model `ANALYSIS_MODEL` is each cycle's analysis, at leads of 0 h and less.
    """
    readers = create_readers(settings)
    frames = [pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in FORECAST_COLUMNS.items()})]
    # Archives hold best tracks only, and resolving one would use the network again.
    local_sources = [item for item in _list_sources(source) if not is_plugin_name(item, readers)]
    failures, storm_counts = [], []
    with ExitStack() as exit_stack:
        for source_index, item in _resolve_inputs(local_sources, readers, exit_stack):
            if not isinstance(item, SourceFile):
                continue
            try:
                file_frames = _read_file_forecasts(item, readers)
            except TctError as error:
                failures.append((source_index, error))
                continue
            frames += file_frames
            storm_counts.append(
                (source_index, max([1, *(frame["storm_id"].nunique() for frame in file_frames)]))
            )
    skip_unreadable_files(failures, storm_counts)
    return pd.concat(frames).drop_duplicates(["storm_id", "model", "init_time", "lead_h"], ignore_index=True)


def _read_file_forecasts(source_file: SourceFile, readers: Readers) -> list[pd.DataFrame]:
    with open_with_readers(source_file, readers) as matches:
        return [
            reader.read_forecasts(file)[list(FORECAST_COLUMNS)].astype(FORECAST_COLUMNS)
            for reader, file in matches
            if hasattr(reader, "read_forecasts")
        ]


def _read_selection(
    source: Sources, storm: str | None, seasons: Seasons | None, settings: Settings | None
) -> Iterator[Tracks]:
    registry.check_settings(settings)
    chunks = _read_all_sources(source, settings)
    if seasons is not None:
        chunks = select_seasons(chunks, seasons)
    return chunks if storm is None else iter([select_storm(chunks, storm)])


def _list_sources(source: Sources) -> Sequence[Source]:
    sources = [source] if isinstance(source, str | PathLike | Tracks | pd.DataFrame) else source
    if not sources:
        raise TctError(f"source={source!r}: no tracks are given")
    return sources


def _resolve_inputs(
    sources: Sequence[Source], readers: Readers, exit_stack: ExitStack
) -> list[tuple[int, _Input]]:
    """Each distinct file or in-memory table, with the index of the source that named it first."""
    inputs: dict[object, tuple[int, _Input]] = {}
    for source_index, source in enumerate(sources):
        if isinstance(source, Tracks | pd.DataFrame):
            inputs[source_index] = source_index, source
        else:
            for file in resolve_track_files(source, readers, exit_stack):
                inputs.setdefault(
                    file.name if file.is_extracted else file.path.resolve(), (source_index, file)
                )
    return list(inputs.values())


def _read_all_sources(source: Sources, settings: Settings | None) -> Iterator[Tracks]:
    readers = create_readers(settings)
    with ExitStack() as exit_stack:
        yield from _read_inputs(_resolve_inputs(_list_sources(source), readers, exit_stack), readers)


def _read_inputs(inputs: list[tuple[int, _Input]], readers: Readers) -> Iterator[Tracks]:
    pipe_chunks: dict[SourceFile, list[tuple[Tracks, ParseContext]]] = {}
    batched_tracks = read_small_files([item for _, item in inputs if isinstance(item, SourceFile)], readers)

    def read_input(item: _Input) -> Generator[tuple[Tracks, ParseContext]]:
        if isinstance(item, Tracks):
            yield fill_season_and_basin(item), ParseContext("tracks", row_noun="row")
        elif isinstance(item, pd.DataFrame):
            yield from read_data_frame(item, readers)
        elif item in batched_tracks:
            yield batched_tracks[item]
        elif len(inputs) == 1 or item.path.is_file():
            yield from read_file(item, readers)
        else:  # Concatenating catalogues reads each one twice, which a pipe does not allow.
            if item not in pipe_chunks:
                pipe_chunks[item] = list(read_file(item, readers))
            yield from pipe_chunks[item]

    if len(inputs) == 1:
        yield from (chunk for chunk, _ in read_input(inputs[0][1]))
    else:
        yield from _combine_inputs(inputs, read_input)


def _combine_inputs(
    inputs: list[tuple[int, _Input]], read_input: Callable[[_Input], Generator[tuple[Tracks, ParseContext]]]
) -> Iterator[Tracks]:
    """Concatenate catalogues, or merge observed tracks."""
    names, parts, storm_counts, groups, failures = [], [], [], [], []
    for source_index, item in progress.iterate_with_progress(inputs, "Reading files"):
        try:
            part, context = _read_part(read_input(item))
        except TctError as error:
            failures.append((source_index, error))
            continue
        names.append(context.name)
        parts.append(part)
        storm_counts.append((source_index, len(part)))
        groups.append(FileGroup(source_index, context.reader_name if context.is_published else None))
    if any(map(is_catalogue, parts)):
        if failures:  # The frequencies of a catalogue depend on each of its files.
            raise failures[0][1]
        streams = ((chunk for chunk, _ in read_input(item)) for _, item in inputs)
        yield from concatenate_catalogues(names, parts, streams)
    else:
        skip_unreadable_files(failures, storm_counts)
        yield merge_tracks(parts, groups)


def _read_part(chunks: Generator[tuple[Tracks, ParseContext]]) -> tuple[Tracks, ParseContext]:
    """Read all observed tracks of a file, or the first storms of a catalogue."""
    with closing(chunks):
        first_chunk, context = next(chunks)
        if is_catalogue(first_chunk):
            return first_chunk.select(slice(_CATALOGUE_SAMPLE_STORMS)), context
        other_chunks = [chunk for chunk, _ in chunks]
        return Tracks.concat([first_chunk, *other_chunks]) if other_chunks else first_chunk, context
