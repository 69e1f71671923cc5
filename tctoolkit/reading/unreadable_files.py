"""The policy for an unreadable file among the many files of one directory, glob pattern or archive."""

from collections.abc import Sequence

from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning

_MAX_SKIPPED_FRACTION = 0.05


def skip_unreadable_files(
    failures: Sequence[tuple[int, TctError]], storm_counts: Sequence[tuple[int, int]]
) -> None:
    """Log a warning for each unreadable file if the record loses little, and otherwise raise its error.

    A source may lose 5% of its files or, if it has a file per storm, fewer than half.

    Parameters
    ----------
    failures
        The source index and the error of each unreadable file.
    storm_counts
        The source index and the number of storms of each readable file.
    """
    for source_index in dict.fromkeys(index for index, _ in failures):
        errors = [error for index, error in failures if index == source_index]
        source_counts = [count for index, count in storm_counts if index == source_index]
        file_count = len(errors) + len(source_counts)
        has_file_per_storm = source_counts.count(1) > file_count / 2
        if not (has_file_per_storm or len(errors) <= _MAX_SKIPPED_FRACTION * file_count):
            if len(errors) == 1:
                raise errors[0]
            raise TctError(f"{errors[0]} ({len(errors):,} of {file_count:,} files are unreadable)")
    for _, error in failures:
        log_warning(f"{error}; the file is skipped")
