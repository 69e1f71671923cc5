"""Concatenation of several synthetic catalogues into one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import TctError
from tctoolkit.tracks import Tracks

_DUPLICATE_TOLERANCE_DEG = 0.01


def is_catalogue(tracks: Tracks) -> bool:
    """Test whether `tracks` has simulated years, as opposed to observed seasons."""
    return tracks.years is not None or "year" in tracks.storms


def concatenate_catalogues(
    names: Sequence[str], samples: Sequence[Tracks], streams: Iterable[Iterable[Tracks]]
) -> Iterator[Tracks]:
    """Stream several catalogues as one.

    Catalogues of one basin or region are consecutive, so their years add up. Those of different basins
    are concurrent.

    Parameters
    ----------
    names
        Each catalogue's name in messages.
    samples
        The first few storms of each catalogue, with its metadata.
    streams
        The chunks of each catalogue.

    Yields
    ------
    Tracks
        Chunks with identical columns. Each id is prefixed with its catalogue's number, from 1.
    """
    for (name, sample), (later_name, later_sample) in combinations(zip(names, samples, strict=True), 2):
        if _have_same_first_fixes(sample, later_sample):
            raise TctError(f"{later_name}: it repeats the storms of {name}; generate each with its own seed")
    year_offsets, total_years = _compute_year_offsets(names, samples)
    limits.MAX_YEARS.check_amount(total_years, "the catalogues together")
    empty_template = replace(Tracks.concat(samples).select(slice(0)), years=total_years)
    for number, (year_offset, chunks) in enumerate(zip(year_offsets, streams, strict=True), 1):
        for chunk in chunks:
            year = chunk.storms["year"] + year_offset
            renumbered = chunk.with_storms(storm_id=f"{number}-" + chunk.storm_id, season=year, year=year)
            yield replace(Tracks.concat([empty_template, renumbered]), climate=empty_template.climate)


def _compute_year_offsets(names: Sequence[str], samples: Sequence[Tracks]) -> tuple[list[int], int]:
    """The years that precede each catalogue in its region, and the total years of every region."""
    years_by_region: Counter[str | None] = Counter()
    year_offsets = []
    for name, sample in zip(names, samples, strict=True):
        if sample.years is None or "year" not in sample.storms:
            raise TctError(f"{name}: only catalogues that state their years can be joined to a catalogue")
        if sample.complete_area != samples[0].complete_area:
            raise TctError(f"{name}: this catalogue covers another area than {names[0]}; use one at a time")
        region = sample.region
        if len(sample) and not (sample.region or sample.complete_area):
            region = Counter(sample.storms["basin"]).most_common(1)[0][0]
        year_offsets.append(years_by_region[region])
        years_by_region[region] += sample.years
    if len(set(years_by_region.values())) > 1:
        detail = ", ".join(f"{years:,} of {region}" for region, years in years_by_region.items())
        raise TctError(f"the catalogues span different numbers of years: {detail}")
    return year_offsets, max(years_by_region.values())


def _have_same_first_fixes(left: Tracks, right: Tracks) -> bool:
    """Detect a copy in any format, or a longer run of the same seed, which would count years twice."""
    count = min(len(left.time), len(right.time))
    difference_deg = np.abs([left.lat[:count] - right.lat[:count], left.lon[:count] - right.lon[:count]])
    return bool(count and difference_deg.max() < _DUPLICATE_TOLERANCE_DEG)
