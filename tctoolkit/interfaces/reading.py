"""The `track-source` role, and the optional capabilities of such a plugin."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, runtime_checkable

if TYPE_CHECKING:
    import pandas as pd

    from tctoolkit.reading import ParseContext, Rows, Table, TrackFile
    from tctoolkit.runtime import IntArray
    from tctoolkit.tracks import Tracks


class TrackSource(Protocol):
    """Reads one format of tracks.

    A reader of a generic format sets the class attribute `is_fallback = True`, and is then tried after
    all other readers.
    """

    published: ClassVar[bool]
    """Whether an agency publishes such files. Their invalid rows then produce warnings instead of errors,
    and their fixes get the usual position errors."""

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether a file has this format.

        Parameters
        ----------
        file
            Any file that the user passes as tracks, so the test should be cheap: use `file.head`.
        """

    def read(self, file: TrackFile) -> Iterable[Rows | Tracks]:
        """Parse a file. The core validates and sorts the result.

        Parameters
        ----------
        file
            A file that `recognizes` accepted.

        Returns
        -------
        iterable of Rows or Tracks
            One or more chunks of whole storms, with times in UTC, positions in degrees, 1-minute winds in
            kt, pressures in hPa and radii in km.
        """


@runtime_checkable
class TrackArchive(Protocol):
    """A track source whose name can be used as a source, as in `read_tracks("hurdat2")`."""

    def fetch(self) -> Iterable[Path]:
        """Download the archive if necessary, and return the paths of its local files."""


@runtime_checkable
class BatchSource(Protocol):
    """A track source that reads many small text files faster when they are concatenated."""

    def read_batch(self, file: TrackFile, file_names: Sequence[str], first_lines: IntArray) -> Rows:
        """Parse concatenated files to the storms that `read` gives for each.

        After any warning or error, the core calls `read` on the files that caused it.

        Parameters
        ----------
        file
            The concatenated text.
        file_names, first_lines : shape (n_files,)
            The name of each file, and the line of `file` on which it starts.

        Returns
        -------
        Rows
            With the storm column `tctoolkit.reading.FILE_INDEX_COLUMN`.
        """


@runtime_checkable
class ForecastSource(Protocol):
    """A track source whose files may also hold forecasts."""

    def read_forecasts(self, file: TrackFile) -> pd.DataFrame:
        """Parse the forecasts of a recognized `file` to the columns `tctoolkit.reading.FORECAST_COLUMNS`."""


@runtime_checkable
class TableReader(Protocol):
    """A track source that also parses data frames, and tables other than tracks."""

    def read_data_frame(self, frame: pd.DataFrame, context: ParseContext) -> Rows:
        """Parse `frame`, which has one row per fix, and report invalid rows through `context`."""

    def has_table(self, file: TrackFile, has_position: bool, required_columns: Sequence[str]) -> bool:
        """Test whether `file`, one of several sheets or layers, has the columns that `read_table` needs."""

    def read_table(
        self,
        source: TrackFile | pd.DataFrame,
        context: ParseContext,
        has_position: bool,
        required_columns: Sequence[str],
    ) -> Table:
        """Load all columns of a table.

        Parameters
        ----------
        source
            The file or the data frame.
        context
            Names the source in messages.
        has_position, required_columns
            As for `tctoolkit.reading.read_table`.
        """
