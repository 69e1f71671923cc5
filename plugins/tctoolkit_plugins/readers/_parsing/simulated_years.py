"""The simulated years of third-party catalogues, whose storm counts need not match the real frequency."""

from dataclasses import dataclass

import numpy as np

from tctoolkit import setting
from tctoolkit.reading import ParseContext
from tctoolkit.runtime import IntArray, log_warning


@dataclass(frozen=True)
class StormRateSettings:
    """The setting of readers whose catalogues may need a calibrated frequency."""

    storms_per_year: float | None = setting(
        None, "The annual rate of the file's storms, which then determines the number of years.", gt=0
    )


def assign_simulated_years(storm_count: int, storms_per_year: float) -> tuple[IntArray, int]:
    """Distribute `storm_count` storms evenly over the years that `storms_per_year` implies.

    Returns
    -------
    year : IntArray of shape (storm_count,)
        Ascending years, from 1.
    year_count : int
    """
    year_count = max(round(storm_count / storms_per_year), 1)
    return np.arange(storm_count) * year_count // max(storm_count, 1) + 1, year_count


def warn_uncalibrated_rate(storm_count: int, year_count: int, context: ParseContext) -> None:
    """Log the annual rate that `storm_count` storms in `year_count` years imply, and how to change it."""
    log_warning(
        f"{context.name}: {storm_count:,} storms in {year_count:,} simulated years, or "
        f"{storm_count / year_count:.3g} a year. The model does not calibrate this rate: "
        f"see {context.format_setting_hint('storms_per_year')}"
    )
