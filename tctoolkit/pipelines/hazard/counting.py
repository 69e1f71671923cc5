"""Streaming of a storm record through a wind model."""

from collections.abc import Callable, Iterator, Sequence

from tctoolkit.geo.box import Box
from tctoolkit.pipelines.hazard.exceedance import Exceedance
from tctoolkit.pipelines.hazard.record import StormRecord
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.parallel import map_chunks
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import Tracks
from tctoolkit.wind.footprints import Footprints, WindCalculator
from tctoolkit.wind.points import Points
from tctoolkit.wind.track_preparation import UNKNOWN_STORM_KT, has_intensity, passes_near

_WINDS_PER_BATCH = 2**22
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 16, 4000


def count_exceedances(
    record: StormRecord,
    calculator: WindCalculator,
    writers: Sequence[Callable[[Footprints], None]] = (),
    workers: int | None = None,
    scheduler: str | None = None,
) -> Exceedance:
    """Count the peak winds of every storm at every point.

    Parameters
    ----------
    record : StormRecord
        Its chunks are consumed.
    calculator : WindCalculator
    writers : sequence of callable
        Each is called with every batch of footprints, in storm order.
    workers, scheduler
        As for `tctoolkit.hazard`.
    """
    exceedance, completed_years = Exceedance(len(calculator.points), record.years), 0
    batches = iterate_storm_batches(record, calculator.points)
    with progress.start_task("Computing winds", record.years) as advance:
        for footprints in map_chunks(calculator.compute_footprints, batches, workers, scheduler):
            exceedance.add_footprints(footprints)
            for write_footprints in writers:
                write_footprints(footprints)
            latest_year = max(completed_years, int(footprints.year.max()))
            advance(latest_year - completed_years)
            completed_years = latest_year
    return exceedance


def iterate_storm_batches(record: StormRecord, points: Points) -> Iterator[tuple[int, Tracks]]:
    """Split a record into batches whose winds at `points` take about 16 MB.

    Yields
    ------
    tuple of int and Tracks
        The argument of `WindCalculator.compute_footprints`: the index of the first storm, and the storms.
    """
    batch_size = min(max(_WINDS_PER_BATCH // len(points), _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)
    storm_count = 0
    for chunk in _check_intensities(record.chunks, points.box):
        for batch in chunk.iterate_batches(batch_size):
            yield storm_count, batch
            storm_count += len(batch)


def _check_intensities(chunks: Iterator[Tracks], box: Box) -> Iterator[Tracks]:
    """Yield the non-empty chunks, and then report the storms that have no wind or pressure."""
    storm_count = unknown_count = unknown_nearby_count = 0
    for chunk in filter(len, chunks):
        unknown = chunk.select(~has_intensity(chunk))
        storm_count += len(chunk)
        unknown_count += len(unknown)
        unknown_nearby_count += int(passes_near(unknown, box).sum())
        yield chunk
    if unknown_count and unknown_count == storm_count:
        raise TctError("cannot compute wind: the tracks have neither winds nor pressures")
    if unknown_nearby_count:
        log_warning(
            f"Nearby storms with no wind or pressure ({unknown_nearby_count:,}) "
            f"count as {UNKNOWN_STORM_KT:g} kt."
        )
