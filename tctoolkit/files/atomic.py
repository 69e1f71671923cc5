"""Atomic file replacement, and write errors that name the final path."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tctoolkit.files.sources import expand_user_path
from tctoolkit.runtime.errors import create_file_error

PARTIAL_PREFIX = ".partial-"
"""The name prefix of staging directories."""

_WRITE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WRITE_HINT = "check the free disk space and the file size limit"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a staging path that replaces `path` on success, and is deleted on failure.

    Parameters
    ----------
    path
        The final file or directory. Missing parent directories are created, and a symbolic link is followed.

    Raises
    ------
    TctError
        If `path` is a pipe or a device, which replacing would destroy, or if its parent is a file.
    """
    path = expand_user_path(path)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise create_file_error(path, "cannot write to a pipe or a device: give the name of a file")
    if parent_file := next(filter(Path.is_file, path.parents), None):
        raise create_file_error(path, f"{parent_file} is a file, not a directory")
    if path.is_symlink():
        path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        name_write_errors(path),
        tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as staging_directory,
    ):
        staging_path = Path(staging_directory, path.name)
        yield staging_path
        staging_path.replace(path)


@contextmanager
def name_write_errors(path: Path) -> Iterator[None]:
    """Re-raise a failed write as an `OSError` whose `filename` is the final path of the file.

    Parameters
    ----------
    path
        The file or directory that the block writes, staged or final. When blocks nest, the innermost
        names the error. Errors about other files pass through unchanged.
    """
    try:
        yield
    except OSError as error:
        failed_path = _find_failed_path(error, path)
        if failed_path is None:
            raise
        message = f"write failed: {_describe_cause(error, failed_path)}"
        raise OSError(error.errno, message, str(get_final_path(failed_path))) from error
    except RuntimeError as error:
        if not str(error).startswith("NetCDF: "):
            raise
        # The NetCDF library discards errno.
        message = f"write failed ({error}): {_WRITE_HINT}"
        raise OSError(errno.EIO, message, str(get_final_path(path))) from error


def _find_failed_path(error: OSError, written_path: Path) -> Path | None:
    """Return the output path that `error` concerns, or None if it concerns another file."""
    if error.filename is None and error.errno in _WRITE_ERRNOS:
        return written_path
    if isinstance(error.filename, str | Path) and PARTIAL_PREFIX in str(error.filename):
        failed_path = Path(error.filename)
        return written_path if failed_path.name.startswith(PARTIAL_PREFIX) else failed_path
    return None


def _describe_cause(error: OSError, failed_path: Path) -> str | None:
    is_staged = PARTIAL_PREFIX in str(failed_path.parent)
    if error.errno == errno.EACCES and error.filename2 is None and is_staged:
        return _WRITE_HINT  # a staging directory is writable; NetCDF reports any failed create as EACCES
    # Arrow wraps the system's message, and NetCDF uses negative error codes.
    return os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror


def get_final_path(path: Path) -> Path:
    """Return the path that a staged file has once it is published."""
    return Path(*(part for part in path.parts if not part.startswith(PARTIAL_PREFIX)))
