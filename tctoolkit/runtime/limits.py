"""Every size limit. Each is checked before the work starts."""

from dataclasses import dataclass

from tctoolkit.runtime.errors import TctError


@dataclass(frozen=True)
class Limit:
    """The largest accepted amount of something, and the unit that error messages give it."""

    maximum: int
    unit: str

    def check_amount(self, amount: float, subject: object) -> None:
        """Raise `TctError` if an amount exceeds the limit.

        Parameters
        ----------
        amount
            The requested amount, in the limit's unit.
        subject
            The parameter or file that requests it, which the message names.
        """
        if amount > self.maximum:
            raise TctError(f"{subject}: {amount:,.0f} {self.unit} is past the limit of {self.maximum:,}")


MAX_YEARS = Limit(1_000_000, "years")
MAX_GRID_POINTS = Limit(2_000_000, "grid points")
MAX_SITES = Limit(1_000_000, "sites")
MAX_FORECAST_POSITIONS = Limit(50_000_000, "forecast positions")
MAX_SAVED_FRAMES = Limit(20_000, "predicted frames")
MAX_MEMBER_TRACKS = Limit(20_000_000, "member tracks")
MAX_MEMBERS = Limit(10_000, "members")
MAX_LEAD_HOURS = Limit(120, "hours")
MAX_DAMAGE_SAMPLES = Limit(100_000, "damage samples")
MAX_EVENT_LOSS_ROWS = Limit(20_000_000, "rows of event losses")
MAX_TRACK_FILE_BYTES = Limit(64 * 2**30, "bytes")
"""A catalogue of `MAX_YEARS` has 11 GB for Florida, and 45 GB for the busiest basin."""
MAX_UNPACKED_TRACK_BYTES = Limit(8 * 2**30, "bytes")
MAX_REGION_FILE_BYTES = Limit(200 * 2**20, "bytes")
MAX_WORKERS = Limit(1024, "workers")
MAX_AGENCY_FILE_BYTES = Limit(2**29, "bytes")
"""For text that is read whole. The largest, all of IBTrACS, has about 330 MB."""
MAX_COMPRESSION_RATIO = Limit(200, "times its packed size")
MAX_FIXES = Limit(1_000_000_000, "fixes")
MAX_STORMS = Limit(50_000_000, "storms")
MAX_FIXES_IN_MEMORY = Limit(10_000_000, "fixes in one piece")
"""For NetCDF that cannot be read in chunks. All of IBTrACS has 5 million, with its padding."""
MAX_UNSORTED_ROWS = Limit(2**20, "rows")
"""A table up to a spreadsheet's size is read whole, so its rows may be in any order."""
MAX_COMPARED_FIXES = Limit(20_000_000, "pairs of fixes to compare")
MAX_PADDED_FIXES = Limit(50_000_000, "fixes, with padding")
"""For the arrays of CHAZ and MIT catalogues that are read whole."""
MAX_ARCHIVE_MEMBERS = Limit(100_000, "files in an archive")
MAX_EXCEL_ROWS = Limit(1_048_576, "rows in an Excel sheet")
MAX_EXCEL_COLUMNS = Limit(16_384, "columns in an Excel sheet")
MAX_EXCEL_CELL_LENGTH = Limit(32_767, "characters in an Excel cell")
MAX_WINDOW_CELLS = Limit(25_000_000, "grid cells under one window")
MAX_WINDOW_ARCHIVE_BYTES = Limit(4 * 2**30, "bytes of unpacked windows")
MAX_GRIDSAT_DOWNLOADS = Limit(10_000, "files of about 45 MB")
MAX_ERA5_STORMS = Limit(1000, "storms to order")
MAX_ERA5_MONTHS = Limit(1200, "months to order")
MAX_SIMULATED_FRAMES = Limit(3000, "simulated frames")
MAX_EXTRACTED_BYTES = Limit(32 * 2**30, "bytes after extraction")


def check_years(years: int) -> None:
    """Raise `TctError` unless the `years` argument of a command is from 1 to `MAX_YEARS`."""
    if years < 1:
        raise TctError(f"years={years}: must be at least 1")
    MAX_YEARS.check_amount(years, "years")
