"""Resolution of sources to files, and dispatch of each file to the plugin that reads it."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tctoolkit import registry
from tctoolkit.files.archives import extract_archive, is_multi_file_archive
from tctoolkit.files.sources import expand_user_path, is_plugin_name, list_source_files
from tctoolkit.files.vector import is_sidecar_file
from tctoolkit.reading.catalogues import is_catalogue
from tctoolkit.reading.context import ParseContext, format_list, quote_text
from tctoolkit.reading.merging import FileGroup, merge_tracks
from tctoolkit.reading.opening import TrackFile, open_file_parts
from tctoolkit.reading.rows import Rows
from tctoolkit.reading.validation import validate_rows
from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import TctError, create_file_error
from tctoolkit.runtime.plugin_usage import record_plugin_usage
from tctoolkit.runtime.run_log import RECORD_FILE_NAME, log_warning, record_input
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks

type Readers = Mapping[str, Any]
"""Plugins by name. They implement the protocols of `tctoolkit.interfaces.reading`, a higher layer."""

NO_POSITION_HEADER_MESSAGE = (
    "no header line names the latitude and the longitude (title those columns lat and lon)"
)

_HASH_RUN_LENGTH = 2**20
_DOCUMENT_SUFFIXES = (".md", ".rst", ".py", ".r", ".ipynb")
_DOCUMENT_STEMS = ("readme", "license", "licence")
_DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".nc", ".parquet", ".gz", ".xz", ".bz2", ".zip"}


class SourceFile(NamedTuple):
    """A file of tracks, and its name in messages. A member of a tar or zip file has a temporary `path`."""

    path: Path
    name: str

    @property
    def is_extracted(self) -> bool:
        """Whether the file is a member of a tar or zip file."""
        return self.name != str(self.path)


def create_readers(settings: Settings | None) -> Readers:
    """Create each track source that loads, with its `settings`. Fallback readers come last."""
    readers = registry.create_available_plugins("track-source", settings)
    return dict(sorted(readers.items(), key=lambda item: getattr(item[1], "is_fallback", False)))


def find_table_reader(readers: Readers) -> tuple[str, Any]:
    """Find the name and instance of the first of `readers` that implements `TableReader`."""
    for name, reader in readers.items():
        if hasattr(reader, "read_table"):
            return name, reader
    raise TctError("no installed track source reads plain tables: see `tct plugins`")


def resolve_track_files(
    source: str | PathLike[str], readers: Readers, exit_stack: ExitStack
) -> list[SourceFile]:
    """List the track files of a source.

    Parameters
    ----------
    source
        A file, a directory, a glob pattern, or the name of an archive, which is downloaded if necessary.
    readers
        The result of `create_readers`.
    exit_stack
        Deletes the files that were extracted from tar and zip files when it exits.

    Returns
    -------
    list of SourceFile
        At least one file. Documents and other non-data files in a directory are skipped with a warning.
    """
    archives = {name: reader for name, reader in readers.items() if hasattr(reader, "fetch")}
    name, path = str(source).lower(), expand_user_path(source)
    if is_plugin_name(source, archives):
        record_plugin_usage(name)
        return [SourceFile(fetched, str(fetched)) for fetched in archives[name].fetch()]
    if is_plugin_name(source, registry.list_plugin_names("track-source")) and name not in readers:
        registry.create_plugin("track-source", name)  # Raises the reason why the plugin is unavailable.
    if isinstance(source, str) and name in archives:
        log_warning(f"{source} is read from {path.resolve()}, not from the archive of that name")
    paths = list_source_files(source, plugin_kind="archive", plugin_names=archives)
    files = [file for listed_path in paths for file in _expand_archive(listed_path, exit_stack)]
    return files if files == [SourceFile(path, str(path))] else _filter_track_files(source, files, readers)


@contextmanager
def open_with_readers(source_file: SourceFile, readers: Readers) -> Iterator[list[tuple[Any, TrackFile]]]:
    """Open a file, and yield each part that holds tracks with the first of `readers` that recognizes it."""
    with _rename_in_errors(source_file), open_file_parts(source_file.path) as opened_parts:
        parts = [_rename_part(part, source_file) for part in opened_parts]
        matches = [match for part in parts if (match := _find_reader(part, readers))]
        if not matches:
            detail = f": {NO_POSITION_HEADER_MESSAGE}" if parts[0].format == "text" else ""
            raise create_file_error(source_file.name, f"it holds no tracks in a known format{detail}")
        recognized_paths = {file.path for _, file in matches}
        for part in parts:
            if part.path not in recognized_paths:
                log_warning(f"{part.context.name}: no tracks in a known format; skipped")
        yield matches


def read_file(source_file: SourceFile, readers: Readers) -> Generator[tuple[Tracks, ParseContext]]:
    """Read `source_file` with one of `readers`. Yields at least one validated chunk, with its context."""
    if not source_file.is_extracted:
        record_input(source_file.path)
    with open_with_readers(source_file, readers) as matches:
        streams = [_validate_chunks(reader.read(file), file.context) for reader, file in matches]
        context = matches[0][1].context
        if len(streams) == 1:
            yield from ((chunk, context) for chunk in streams[0])
            return
        parts = [Tracks.concat(list(stream)) for stream in streams]
        if any(map(is_catalogue, parts)):
            raise create_file_error(source_file.name, "a catalogue must be the file's only table of tracks")
        yield merge_tracks(parts, [FileGroup(0)] * len(parts)), context


def read_data_frame(frame: pd.DataFrame, readers: Readers) -> Generator[tuple[Tracks, ParseContext]]:
    """Read `frame` with the table reader among `readers`. Yields as `read_file` does."""
    name, reader = find_table_reader(readers)
    record_plugin_usage(name)
    context = ParseContext("tracks", name, row_noun="row")
    for chunk in _validate_chunks([reader.read_data_frame(frame, context)], context):
        yield chunk, context


def _expand_archive(path: Path, exit_stack: ExitStack) -> list[SourceFile]:
    """List the members of a tar or zip file, or else the file itself."""
    if not is_multi_file_archive(path):
        return [SourceFile(path, str(path))]
    record_input(path)
    members = extract_archive(path, exit_stack)
    return [SourceFile(member_path, f"{path}/{name}") for member_path, name in members.items()]


def _rename_part(part: TrackFile, source_file: SourceFile) -> TrackFile:
    """Replace the temporary path of an extracted file with its name in the context of `part`."""
    if not source_file.is_extracted:
        return part
    name = part.context.name.replace(str(source_file.path), source_file.name)
    return replace(part, context=replace(part.context, name=name))


@contextmanager
def _rename_in_errors(file: SourceFile) -> Iterator[None]:
    """Replace the temporary path of an extracted file with its name."""
    try:
        yield
    except TctError as error:
        if not file.is_extracted:
            raise
        raise TctError(str(error).replace(str(file.path), file.name)) from error


def _filter_track_files(
    source: str | PathLike[str], files: Iterable[SourceFile], readers: Readers
) -> list[SourceFile]:
    track_files, skipped_names = list[SourceFile](), list[str]()
    for file in files:
        if file.path.name.startswith((".", "~$")) or is_sidecar_file(
            file.path
        ):  # Excel's lock files are ~$*.
            continue
        if _is_candidate_track_file(file, readers):
            track_files.append(file)
        else:
            skipped_names.append(file.path.name)
    if not track_files:
        raise create_file_error(source, "it contains no track files")
    if skipped_names and RECORD_FILE_NAME not in skipped_names:
        log_warning(
            f"{source}: skipped files without tracks: {format_list(skipped_names, len(skipped_names))}"
        )
    return track_files


def _is_candidate_track_file(file: SourceFile, readers: Readers) -> bool:
    """A file with a data suffix always counts, so that an unreadable one is reported."""
    path = file.path
    if path.suffix.lower() in _DOCUMENT_SUFFIXES or path.stem.lower() in _DOCUMENT_STEMS:
        return False
    if path.suffix.lower() in _DATA_SUFFIXES:
        return True
    with suppress(TctError), open_with_readers(file, readers):
        return True
    return False


def _find_reader(file: TrackFile, readers: Readers) -> tuple[Any, TrackFile] | None:
    for name, reader in readers.items():
        if reader.recognizes(file):
            record_plugin_usage(name)
            context = replace(file.context, reader_name=name, is_published=reader.published)
            return reader, replace(file, context=context)
    return None


def _validate_chunks(chunks: Iterable[Rows | Tracks], context: ParseContext) -> Iterator[Tracks]:
    # Sorted hashes take far less memory than the ids of a long catalogue. Only the last run is sorted again.
    hash_runs = [np.empty(0, np.uint64)]
    is_empty = True
    for chunk in chunks:
        if not isinstance(chunk, Rows | Tracks):
            raise context.create_error(
                f"the track source {context.reader_name!r} gave {type(chunk).__name__}, not Rows or Tracks"
            )
        tracks = validate_rows(chunk if isinstance(chunk, Rows) else Rows.from_tracks(chunk), context)
        hashes = pd.util.hash_array(tracks.storm_id, categorize=False)
        is_repeat = np.any(
            [run.searchsorted(hashes, "right") > run.searchsorted(hashes) for run in hash_runs], axis=0
        )
        if is_repeat.any():
            raise context.create_error(
                f"the rows of storm {quote_text(tracks.storm_id[is_repeat][0])} are not contiguous: "
                f"sort a table of over {limits.MAX_UNSORTED_ROWS.maximum:,} rows by id"
            )
        hash_runs[-1] = np.sort(np.concatenate([hash_runs[-1], hashes]), kind="stable")
        if len(hash_runs[-1]) >= _HASH_RUN_LENGTH:
            hash_runs.append(np.empty(0, np.uint64))
        if len(tracks) or tracks.years is not None:
            is_empty = False
            yield tracks
    if is_empty:
        raise context.create_error("it holds no fixes")
