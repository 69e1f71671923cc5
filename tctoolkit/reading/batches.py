"""Reading of many small files at once, which avoids the fixed cost of parsing and validating each."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tctoolkit.files.formats import detect_file_format
from tctoolkit.reading.context import ParseContext
from tctoolkit.reading.opening import TrackFile
from tctoolkit.reading.rows import FILE_INDEX_COLUMN
from tctoolkit.reading.sources import Readers, SourceFile, open_with_readers
from tctoolkit.reading.validation import validate_rows
from tctoolkit.runtime.arrays import compute_offsets
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import raise_on_warning, record_input
from tctoolkit.tracks import Tracks

type TracksByFile = dict[SourceFile, tuple[Tracks, ParseContext]]

_MAX_FILE_BYTES = 2**16
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 4, 128
_TEXT_CONTAINERS = ("", "gzip", "xz", "bzip2")


class _SmallFile(NamedTuple):
    source: SourceFile
    context: ParseContext
    text: str


def read_small_files(files: Sequence[SourceFile], readers: Readers) -> TracksByFile:
    """Read those `files` whose reader is a `BatchSource`, and that cause no warning and no error.

    The caller reads the others singly, so that each message names its file and line.
    """
    results: TracksByFile = {}
    if len(files) < _MIN_BATCH_SIZE:
        return results
    for batch in batched(files, _MAX_BATCH_SIZE, strict=False):
        files_by_reader = defaultdict(list)
        for file in filter(None, (_load_small_file(source, readers) for source in batch)):
            files_by_reader[file.context.reader_name].append(file)
        for reader_name, small_files in files_by_reader.items():
            results |= _read_faultless_files(small_files, readers[reader_name])
    for source in results:
        if not source.is_extracted:
            record_input(source.path)
    return results


def _load_small_file(source: SourceFile, readers: Readers) -> _SmallFile | None:
    if not (source.path.is_file() and os.access(source.path, os.R_OK)):
        return None
    if (
        source.path.stat().st_size > _MAX_FILE_BYTES
        or detect_file_format(source.path) not in _TEXT_CONTAINERS
    ):
        return None
    with suppress(TctError), raise_on_warning(), open_with_readers(source, readers) as matches:
        reader, file = matches[0]
        if len(matches) == 1 and hasattr(reader, "read_batch"):
            with file.open_text() as stream:
                text = stream.read(_MAX_FILE_BYTES)
                # A last line with no newline may be truncated, which the reader checks in a single file.
                if text.endswith("\n") and not stream.read(1):
                    return _SmallFile(source, file.context, text)
    return None


def _read_faultless_files(files: list[_SmallFile], reader: Any) -> TracksByFile:
    """Bisect a batch that has a fault, to isolate the files that cause it."""
    if len(files) < _MIN_BATCH_SIZE:
        return {}
    with suppress(TctError), raise_on_warning():
        return _read_batch(files, reader)
    middle = len(files) // 2
    return _read_faultless_files(files[:middle], reader) | _read_faultless_files(files[middle:], reader)


def _read_batch(files: list[_SmallFile], reader: Any) -> TracksByFile:
    names, context = [file.context.name for file in files], files[0].context
    first_lines = compute_offsets(np.array([file.text.count("\n") for file in files]))[:-1] + 1
    with tempfile.TemporaryDirectory(prefix="tct-") as directory:
        joined_file = TrackFile(Path(directory, "batch.txt"), context, "text", head=files[0].text)
        joined_file.path.write_text("".join(file.text for file in files), encoding="utf-8")
        tracks = validate_rows(reader.read_batch(joined_file, names, first_lines), context)
    storms = dict(tracks.storms)
    file_index, tracks = storms.pop(FILE_INDEX_COLUMN), replace(tracks, storms=storms)
    return {
        file.source: (part, file.context)
        for index, file in enumerate(files)
        if len(part := tracks.select(file_index == index))
    }
