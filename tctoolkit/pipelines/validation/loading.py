"""Reading any model's catalogue into a sample that can be scored."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from tctoolkit.geo.basins import BASIN_NAMES
from tctoolkit.geo.regions import Region, RegionLike, find_region
from tctoolkit.pipelines.synthesis.history import select_gale_storms
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.validation.sample import FirstYearsCollector, StormSample
from tctoolkit.reading import Sources, stream_tracks
from tctoolkit.reading.selection import check_year_count
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.coverage import check_region_in_basin, find_catalogue_region
from tctoolkit.tracks.seasons import find_covered_seasons

_MIN_SINGLE_BASIN_FRACTION = 0.9
_MAX_RATE_RATIO = 1.8


def load_catalogue_sample(
    source: Sources, region: RegionLike | None, years: int | None, seed: int, settings: Settings | None
) -> tuple[StormSample, bool]:
    """Read a catalogue, up to the maximum sample size.

    Parameters
    ----------
    source, region, years, seed, settings
        As in `validate`, whose `catalogue` is `source`.

    Returns
    -------
    sample : StormSample
    is_span_known : bool
        False if neither `years` nor the catalogue gives the span, so that its seasons were counted instead.
    """
    chunks = iter(stream_tracks(source, settings=settings))
    first_chunk = next(chunks)
    chunks = chain([first_chunk], chunks)
    years = first_chunk.years if years is None else years
    is_span_known = years is not None
    if years is None:
        tracks = Tracks.concat(list(chunks))
        years = len(find_covered_seasons(tracks.season))
    else:
        collector = _collect_first_years(chunks, first_chunk.years, years, seed)
        tracks, years = collector.tracks, collector.years
    storms = select_gale_storms(tracks)
    if not len(storms):
        raise TctError("the catalogue has no storm that reaches gale force")
    scope = CatalogueScope(_infer_region(storms) if region is None else _resolve_region(storms, region))
    parts = []
    for basin in np.unique(storms.storms["basin"]):
        basin_storms = storms.select(storms.storms["basin"] == basin)
        parts.append(basin_storms.select(scope.contains_storms(basin_storms, basin)))
    storms = Tracks.concat(parts)
    if not len(storms):
        raise TctError(f"no storm of the catalogue comes near {scope.region.title}")
    return StormSample(storms, years, scope.region), is_span_known


def check_inferred_span(simulated: StormSample, observed: StormSample) -> None:
    """Raise `TctError` if a span inferred from seasons implies far too many storms; otherwise warn.

    Perturbed copies of observed storms keep their dates, so many simulated years may share each season.
    """
    simulated_rate, observed_rate = (len(sample.tracks) / sample.years for sample in (simulated, observed))
    if simulated_rate > _MAX_RATE_RATIO * observed_rate:
        raise TctError(
            f"the catalogue records no span, and has {simulated_rate:.1f} storms a season where "
            f"{observed_rate:.1f} are observed: pass the number of years that it represents as `years`"
        )
    log_warning(
        f"The catalogue records no span, so its {simulated.years} seasons are taken as its years: "
        "pass `years` to override this."
    )


def _collect_first_years(
    chunks: Iterator[Tracks], recorded_years: int | None, years: int, seed: int
) -> FirstYearsCollector:
    if recorded_years is None:
        chunks = check_year_count(chunks, years)
    elif years > recorded_years:
        raise TctError(f"years={years}: the catalogue spans only {recorded_years:,} years")
    elif years < recorded_years:
        log_warning(
            f"The catalogue spans {recorded_years:,} years; years={years} selects its first {years:,}."
        )
    collector, rng = FirstYearsCollector(years), np.random.default_rng(seed)
    for chunk in progress.iterate_with_progress(chunks, "Reading the catalogue"):
        if not recorded_years or "year" not in chunk.storms:
            # Years serve only to subsample a long catalogue, so uniformly random ones suffice.
            chunk = chunk.with_storms(year=rng.integers(1, (recorded_years or years) + 1, len(chunk)))
        collector.add_chunk(chunk)
    return collector


def _resolve_region(storms: Tracks, requested: RegionLike) -> Region:
    """Find the requested region, and check that the catalogue is complete in it."""
    region, area = find_region(requested), storms.complete_area
    box = region.box
    lat, lon = [box.south, box.north, box.north], [box.west, box.center_lon, box.east]
    if area and not area.contains(lat, lon).all():
        raise TctError(f"the catalogue is complete only in [{area}], and {region.title} goes beyond that")
    check_region_in_basin(region, storms)
    return region


def _infer_region(storms: Tracks) -> Region:
    """Return the region that the catalogue records, or else the basin of nearly all its storms."""
    if (region := find_catalogue_region(storms)) is not None:
        return region
    basins, storm_counts = np.unique(storms.storms["basin"], return_counts=True)
    if storm_counts.max() < _MIN_SINGLE_BASIN_FRACTION * len(storms):
        raise TctError(
            f"the catalogue spans the basins {', '.join(basins)}: pass a basin or area as `region`"
        )
    return find_region(BASIN_NAMES[basins[storm_counts.argmax()]])
