"""The reader of NetCDF trajectories, in each layout of the CF conventions, chapter 9 and appendix H.4."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tctoolkit.reading import ParseContext, Rows, TrackFile
from tctoolkit.runtime import HOUR, DatetimeArray, IntArray, compute_offsets, limits
from tctoolkit.tracks import FORMAT_KEY, METADATA_KEYS
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.netcdf import (
    get_dimensions,
    limit_chunk_cache,
    read_variable,
    to_arrow_array,
    verify_checksums,
)
from tctoolkit_plugins.readers._parsing.netcdf_titles import (
    VariableTitles,
    build_variable_titles,
    find_variables,
    get_descriptions,
    is_climada_track,
)
from tctoolkit_plugins.readers._parsing.track_tables import TableSettings
from tctoolkit_plugins.readers._parsing.unread_columns import UNREAD_KEY_PREFIX

if TYPE_CHECKING:
    from netCDF4 import Dataset, Variable

type Dimensions = tuple[str, ...]

_FIXES_PER_CHUNK = 2**18
_STORMS_PER_BLOCK = 2**16
_ORIENTATION_SAMPLE_SIZE = 100
_TIME_DIMENSION_PATTERN = re.compile("time|obs|step|fix|life|point", re.IGNORECASE)


@dataclass(frozen=True)
class _Chunk:
    """Whole storms, as slices of the storm dimension and of the first fix dimension."""

    storm_slice: slice
    fix_slice: slice
    storm_index: IntArray
    """For each fix, the index of its storm in the chunk."""


@dataclass(frozen=True)
class CfReader(TableSettings):
    """CF trajectories in NetCDF: ragged, padded or single, such as the catalogues that tct writes."""

    published: ClassVar[bool] = False
    is_fallback: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        return file.format == "netcdf"

    def read(self, file: TrackFile) -> Iterator[Rows]:
        with file.open_netcdf() as dataset:
            verify_checksums(dataset, file.context, file.release_pages)
            for rows in self._read_dataset(dataset, file.context, file.release_pages):
                file.release_pages()
                yield rows

    def _read_dataset(
        self, dataset: Dataset, context: ParseContext, release_pages: Callable[[], None]
    ) -> Iterator[Rows]:
        metadata = {key: dataset.getncattr(key) for key in METADATA_KEYS if key in dataset.ncattrs()}
        if is_climada_track(dataset):
            if "catalogue_years" in metadata:
                raise context.create_error(
                    "this is one storm of a catalogue exported for CLIMADA: read the catalogue itself"
                )
            metadata = {}
        overrides = self.column_overrides
        titles = build_variable_titles(dataset, overrides, is_native=FORMAT_KEY in metadata)
        fix_dimensions = _find_fix_dimensions(dataset, titles, overrides, context)
        storm_dimensions, chunks = _plan_chunks(dataset, fix_dimensions, context, release_pages)
        usable_dimensions = (set(storm_dimensions), set(fix_dimensions[1:]), set[str]())
        variables = [
            variable
            for variable in titles
            if set(get_dimensions(variable)) in usable_dimensions
            or set(get_dimensions(variable)) >= set(fix_dimensions)
        ]
        layout = self.build_layout([*(titles[variable] for variable in variables), *metadata], context)
        variable_by_key = {
            key: variables[column.index]
            for key, column in layout.items()
            if column.index < len(variables)
            and (
                not key.startswith(UNREAD_KEY_PREFIX)
                or _is_fix_measurement(variables[column.index], fix_dimensions)
            )
        }
        layout = {key: layout[key] for key in variable_by_key}
        notes = get_descriptions(variable_by_key["wind"]) if "wind" in layout else []
        for variable in variable_by_key.values():
            limit_chunk_cache(variable)
        first_row = 1
        for chunk in chunks:
            columns = _build_label_columns(dataset, chunk, has_storm_dimension=bool(storm_dimensions))
            for key, variable in variable_by_key.items():
                columns[key] = _read_per_fix(variable, chunk, fix_dimensions, storm_dimensions, context)
            cells = Cells(pa.table(columns), first_row + np.arange(len(chunk.storm_index)), context)
            first_row += len(cells)
            if len(fix_dimensions) == 2:
                cells = cells[~cells.is_blank("lat")]
            yield replace(self.parse_rows(cells, layout, metadata, notes), line_numbers=None)


def _is_fix_measurement(variable: Variable[Any], fix_dimensions: Dimensions) -> bool:
    is_number = isinstance(variable.datatype, np.dtype) and variable.datatype.kind in "iuf"
    is_time = " since " in str(getattr(variable, "units", ""))
    return (
        is_number
        and not is_time
        and sorted(variable.dimensions) == sorted(fix_dimensions)
        and variable.name not in fix_dimensions
    )


def _build_label_columns(
    dataset: Dataset, chunk: _Chunk, *, has_storm_dimension: bool
) -> dict[str, pa.Array]:
    """The labels for a file without such variables: storm numbers, or a single storm's global attributes."""
    if has_storm_dimension:
        return {"storm_id": pa.array(chunk.storm_slice.start + chunk.storm_index + 1)}
    if "sid" not in dataset.ncattrs():
        return {}
    labels = {"storm_id": dataset.getncattr("sid"), "name": dataset.__dict__.get("name", "")}
    return {key: pa.repeat(str(label), len(chunk.storm_index)) for key, label in labels.items()}


def _find_fix_dimensions(
    dataset: Dataset, titles: VariableTitles, overrides: Mapping[str, str], context: ParseContext
) -> Dimensions:
    """The dimensions that latitude and longitude share, the storms' first. On a grid they share none."""
    lat_dimensions, lon_dimensions = (
        {
            tuple(sorted(get_dimensions(variable))): get_dimensions(variable)
            for variable in find_variables(titles, axis, overrides)
        }
        for axis in ("lat", "lon")
    )
    shared = [lat_dimensions[names] for names in lat_dimensions.keys() & lon_dimensions.keys()]
    dimensions = max(shared, key=lambda names: (len(names), names), default=())
    if len(dimensions) not in (1, 2):
        raise context.create_error(
            "this NetCDF file holds no tracks: no latitude and longitude run along a trajectory"
        )
    limits.MAX_FIXES.check_amount(
        math.prod(len(dataset.dimensions[name]) for name in dimensions), context.name
    )
    if (
        len(dimensions) == 2
        and _find_time_dimension(dataset, titles, overrides, dimensions, context) == dimensions[0]
    ):
        return dimensions[::-1]
    return dimensions


def _find_time_dimension(
    dataset: Dataset,
    titles: VariableTitles,
    overrides: Mapping[str, str],
    dimensions: Dimensions,
    context: ParseContext,
) -> str:
    """Which of a padded array's two `dimensions` runs along each track."""
    for id_variable in dataset.get_variables_by_attributes(cf_role="trajectory_id"):
        if get_dimensions(id_variable) in (dimensions[:1], dimensions[1:]):
            return dimensions[1] if id_variable.dimensions[0] == dimensions[0] else dimensions[0]
    time_variables = [
        variable
        for variable in find_variables(titles, "time", overrides)
        if " since " in str(getattr(variable, "units", ""))
    ]
    for variable in sorted(time_variables, key=lambda variable: -variable.ndim):
        if variable.dimensions in (dimensions[:1], dimensions[1:]):
            return variable.dimensions[0]
        if sorted(variable.dimensions) == sorted(dimensions):
            time = read_variable(variable, context, (slice(_ORIENTATION_SAMPLE_SIZE),) * 2)
            row_score, column_score = (_compute_regular_step_fraction(time, axis) for axis in (0, 1))
            if row_score != column_score:
                return variable.dimensions[0 if row_score > column_score else 1]
    is_reversed = _TIME_DIMENSION_PATTERN.search(dimensions[0]) and not _TIME_DIMENSION_PATTERN.search(
        dimensions[1]
    )
    return dimensions[0 if is_reversed else 1]


def _compute_regular_step_fraction(time: DatetimeArray, axis: int) -> float:
    """The fraction of steps along `axis` that move forward by at most a day, as those of one track do."""
    steps = np.diff(time, axis=axis)
    steps = steps[~np.isnat(steps)]
    return float(np.mean((steps > 0 * HOUR) & (steps <= 24 * HOUR))) if len(steps) else 0.0


def _plan_chunks(
    dataset: Dataset, fix_dimensions: Dimensions, context: ParseContext, release_pages: Callable[[], None]
) -> tuple[Dimensions, Iterable[_Chunk]]:
    """The storm dimension, unless the file is a single trajectory, and at least one chunk."""
    shape = [len(dataset.dimensions[name]) for name in fix_dimensions]
    if len(shape) == 2:
        limits.MAX_STORMS.check_amount(shape[0], context.name)
        return fix_dimensions[:1], _iterate_chunks(np.full(shape[0], shape[1]), context, is_padded=True)
    fix_count = shape[0]
    for count_variable in dataset.get_variables_by_attributes(sample_dimension=fix_dimensions[0]):
        limits.MAX_STORMS.check_amount(count_variable.size, context.name)
        sizes = _read_sizes(count_variable, context, release_pages)
        if sizes.ndim != 1 or sizes.dtype.kind not in "iuf" or (sizes < 0).any() or sizes.sum() != fix_count:
            raise context.create_error(
                f"{count_variable.name} does not add up to the {fix_count:,} fixes in the file"
            )
        return count_variable.dimensions, _iterate_chunks(sizes, context, is_padded=False)
    limits.MAX_FIXES_IN_MEMORY.check_amount(fix_count, context.name)
    for index_variable in dataset.get_variables_by_attributes(
        instance_dimension=lambda name: name in dataset.dimensions
    ):
        storm_dimension = dataset.dimensions[index_variable.instance_dimension]
        limits.MAX_STORMS.check_amount(len(storm_dimension), context.name)
        storm_index = read_variable(index_variable, context)
        if (
            storm_index.shape != (fix_count,)
            or not np.isin(storm_index, np.arange(len(storm_dimension))).all()
        ):
            raise context.create_error(
                f"{index_variable.name} points to trajectories that the file does not have"
            )
        return (storm_dimension.name,), [_Chunk(slice(0, None), slice(None), storm_index.astype(np.int64))]
    return (), [_Chunk(slice(0, 1), slice(None), np.zeros(fix_count, np.int64))]


def _read_sizes(
    variable: Variable[Any], context: ParseContext, release_pages: Callable[[], None]
) -> NDArray[Any]:
    """Read in blocks: the variable is scattered over the file, and each access maps the pages around it."""
    if variable.ndim != 1:
        return read_variable(variable, context)
    blocks = []
    for start in range(0, max(len(variable), 1), _STORMS_PER_BLOCK):
        blocks.append(read_variable(variable, context, slice(start, start + _STORMS_PER_BLOCK)))
        release_pages()
    return np.concatenate(blocks)


def _iterate_chunks(sizes: IntArray, context: ParseContext, *, is_padded: bool) -> Iterator[_Chunk]:
    """Chunks of consecutive storms, given the number of fixes in each storm."""
    limits.MAX_FIXES_IN_MEMORY.check_amount(int(sizes.max(initial=0)), context.name)
    first_fix = 0
    # Offsets for all storms at once would make the memory grow with the catalogue.
    for first_storm in range(0, max(len(sizes), 1), _STORMS_PER_BLOCK):
        block_sizes = sizes[first_storm : first_storm + _STORMS_PER_BLOCK].astype(np.int64)
        offsets = first_fix + compute_offsets(block_sizes)
        starts = np.flatnonzero(np.diff(offsets[:-1] // _FIXES_PER_CHUNK, prepend=-1)).tolist() or [0]
        for start, end in zip(starts, [*starts[1:], len(block_sizes)], strict=True):
            storm_slice = slice(first_storm + start, first_storm + end)
            fix_slice = storm_slice if is_padded else slice(offsets[start], offsets[end])
            yield _Chunk(storm_slice, fix_slice, np.repeat(np.arange(end - start), block_sizes[start:end]))
        first_fix = offsets[-1]


def _read_per_fix(
    variable: Variable[Any],
    chunk: _Chunk,
    fix_dimensions: Dimensions,
    storm_dimensions: Dimensions,
    context: ParseContext,
) -> pa.Array:
    """The variable's value at each fix of the chunk."""
    dimensions = get_dimensions(variable)
    if set(dimensions) >= set(fix_dimensions):
        sizes = dict(zip(dimensions, variable.shape, strict=False))
        if extra := [name for name in dimensions if name not in fix_dimensions and sizes[name] != 1]:
            raise context.create_error(
                f"{variable.name} has the extra dimension {extra[0]}: select one value of it"
            )
        index = tuple(chunk.fix_slice if name == fix_dimensions[0] else slice(None) for name in dimensions)
        values = read_variable(variable, context, (*index, ...))
        return to_arrow_array(np.moveaxis(values, dimensions.index(fix_dimensions[0]), 0).ravel())
    if dimensions and dimensions == storm_dimensions:
        column = to_arrow_array(read_variable(variable, context, chunk.storm_slice))
        is_text = column.type in (pa.string(), pa.binary())
        return (column.dictionary_encode() if is_text else column).take(chunk.storm_index)
    # A scalar, or the times that all trajectories share.
    return to_arrow_array(np.resize(read_variable(variable, context).ravel(), len(chunk.storm_index)))
