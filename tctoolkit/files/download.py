"""Atomic downloads, with retries, progress and detection of truncation."""

import time
from collections.abc import Callable
from pathlib import Path

from tctoolkit.files.atomic import write_atomically
from tctoolkit.files.cache import compute_sha256
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError

_MAX_ATTEMPTS = 4
_TIMEOUT_S = 30
_BLOCK_BYTES = 2**16


class RemoteFileNotFoundError(TctError):
    """The server answered that it has no such file."""


def download_file(url: str, path: Path, *, check: Callable[[Path], object] = lambda path: None) -> Path:
    """Download `url` to `path`, and return `path`. A failure leaves an existing file unchanged.

    Parameters
    ----------
    url, path
        The source, and the file in the cache. Call `is_cached` first to avoid a repeated download.
    check
        Raises `TctError` for a file with invalid content, which is then not cached.
    """
    with write_atomically(path) as staging_path:
        has_known_length = _fetch_with_retries(url, staging_path, check)
        # A server can truncate every attempt at the same byte, so a later download must confirm the content.
        if has_known_length or (path.is_file() and compute_sha256(path) == compute_sha256(staging_path)):
            _get_marker_path(path).unlink(missing_ok=True)
        else:
            _get_marker_path(path).touch()
    return path


def is_cached(path: Path) -> bool:
    """Return whether `path` holds a download that is known to be complete."""
    return path.is_file() and not _get_marker_path(path).exists()


def passes_check(path: Path, check: Callable[[Path], object]) -> bool:
    """Return whether `path` exists and `check` accepts it, for formats in which truncation is detectable."""
    if not path.is_file():
        return False
    try:
        check(path)
    except TctError:
        return False
    return True


def _get_marker_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.unconfirmed")


def _fetch_with_retries(url: str, path: Path, check: Callable[[Path], object]) -> bool:
    """Return whether the length was known. If not, two attempts must give the same content."""
    import requests

    checksums = set[str]()
    last_error: Exception | None = None
    for attempt in range(_MAX_ATTEMPTS):
        if last_error is not None:
            time.sleep(attempt)
        try:
            has_known_length = _stream_to_file(url, path)
        except requests.RequestException as error:
            status = getattr(error.response, "status_code", None)
            last_error, cause = (
                error,
                f"HTTP {status}" if status else "the connection failed or was interrupted",
            )
            continue
        if not has_known_length and (checksum := compute_sha256(path)) not in checksums:
            checksums.add(checksum)
            cause = "the server sends no Content-Length, and no two attempts gave the same content"
            continue
        try:
            check(path)
        except TctError as error:
            last_error, cause = error, str(error).replace(str(path), path.name)
            if has_known_length:
                break
        else:
            return has_known_length
    raise TctError(f"could not download {url} ({cause})") from last_error


def _stream_to_file(url: str, path: Path) -> bool:
    """Return whether the response delimits its body, so that truncation would have raised."""
    import requests

    with requests.get(url, stream=True, timeout=_TIMEOUT_S) as response:
        if response.status_code == requests.codes.not_found:
            raise RemoteFileNotFoundError(f"could not download {url} (HTTP 404)")
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        label = f"Downloading {url.rpartition('/')[2]}" + (f" ({size / 1e6:.1f} MB)" if size else "")
        with path.open("wb") as file, progress.start_task(label, size or None) as advance:
            for block in response.iter_content(_BLOCK_BYTES):
                advance(file.write(block))
        return "Content-Length" in response.headers or response.raw.chunked
