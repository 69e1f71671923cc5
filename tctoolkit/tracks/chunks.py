"""One schema for all chunks that are written to a file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tctoolkit.runtime.errors import create_file_error
from tctoolkit.tracks.columns import METADATA_FIELDS, MISSING_VALUE_BY_DTYPE_KIND, Columns
from tctoolkit.tracks.container import Tracks


def align_chunks(chunks: Iterable[Tracks], path: Path, *, allow_new_columns: bool) -> Iterator[Tracks]:
    """Give each chunk the column order and dtypes of the first that has storms.

    Parameters
    ----------
    chunks
        At least one chunk. Empty chunks are skipped, unless all are empty.
    path
        The output file, which errors name.
    allow_new_columns
        Whether a chunk may have columns that the first lacks.

    Raises
    ------
    TctError
        If there is no chunk, or one cannot be aligned without loss.
    """
    schema = empty_chunk = None
    for chunk_number, chunk in enumerate(chunks, 1):
        if not isinstance(chunk, Tracks):
            cause = "`tracks` must be Tracks or an iterable of Tracks: use read_tracks for a table or a file"
            raise create_file_error(path, cause)
        if not len(chunk):
            empty_chunk = chunk
            continue
        if schema is None:
            schema = chunk.select(slice(0))
        try:
            aligned = _align_chunk(chunk, schema, allow_new_columns)
        except ValueError as error:
            raise create_file_error(path, f"chunk {chunk_number} differs from the first: {error}") from None
        yield aligned
    if schema is None:
        if empty_chunk is None:
            raise create_file_error(path, "`tracks` yields no chunk, so there is nothing to write")
        yield empty_chunk


def _align_chunk(chunk: Tracks, schema: Tracks, allow_new_columns: bool) -> Tracks:
    for name in METADATA_FIELDS:
        if (actual := getattr(chunk, name)) != (expected := getattr(schema, name)):
            raise ValueError(f"its {name} is {actual}, not {expected}")
    new_names = (chunk.storms.keys() - schema.storms.keys()) | (chunk.fixes.keys() - schema.fixes.keys())
    if new_names and not allow_new_columns:
        raise ValueError(f"it adds the column {min(new_names)!r}; join the chunks with Tracks.concat")
    storms = _align_columns(chunk.storms, schema.storms, len(chunk))
    return replace(chunk, storms=storms, fixes=_align_columns(chunk.fixes, schema.fixes, len(chunk.time)))


def _align_columns(columns: Columns, schema: Columns, length: int) -> Columns:
    aligned = {}
    for name, template in schema.items():
        dtype, values = template.dtype, columns.get(name)
        if values is None:
            if dtype.kind not in MISSING_VALUE_BY_DTYPE_KIND:
                raise ValueError(f"it lacks the column {name!r}")
            values = np.full(length, MISSING_VALUE_BY_DTYPE_KIND[dtype.kind], dtype)
        elif values.dtype != dtype and (dtype.kind == "O" or not np.can_cast(values.dtype, dtype)):
            raise ValueError(f"its column {name!r} has dtype {values.dtype}, not {dtype}")
        aligned[name] = values.astype(dtype, copy=False)
    return aligned | {name: values for name, values in columns.items() if name not in schema}
