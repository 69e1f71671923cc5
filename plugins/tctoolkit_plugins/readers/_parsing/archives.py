"""Cached downloads of public track archives."""

import time
from collections.abc import Callable
from pathlib import Path

from tctoolkit.files import download_file, is_cached
from tctoolkit.runtime import TctError, log_warning

_SECONDS_PER_DAY = 86_400


def fetch_cached_archive(url: str, path: Path, max_age_days: float, check: Callable[[Path], object]) -> Path:
    """Download a file unless a recent copy is cached. If the download fails, an older copy is used.

    Parameters
    ----------
    url
        The file to download.
    path
        The cached copy.
    max_age_days
        The age at which the copy is downloaded again.
    check
        Raises `TctError` for an invalid download, such as a login page, which then does not replace the copy.

    Returns
    -------
    Path
        `path`.
    """
    if is_cached(path) and time.time() - path.stat().st_mtime < max_age_days * _SECONDS_PER_DAY:
        return path
    try:
        download_file(url, path, check=check)
    except TctError as error:
        if not path.is_file():
            raise
        download_date = time.strftime("%Y-%m-%d", time.gmtime(path.stat().st_mtime))
        log_warning(f"{error}; using the copy of {download_date}")
    return path
