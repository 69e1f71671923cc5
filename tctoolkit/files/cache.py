"""The cache directory, and file checksums."""

import hashlib
import os
from pathlib import Path

import platformdirs


def get_cache_directory(*parts: str) -> Path:
    """Return a directory for downloads or fitted models, and create it if necessary.

    Parameters
    ----------
    *parts
        Path components below `TCT_CACHE` or, if that variable is unset, the user's cache directory.
    """
    directory = Path(os.environ.get("TCT_CACHE") or platformdirs.user_cache_dir("tctoolkit"), *parts)
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def compute_sha256(path: Path) -> str:
    """Compute the hexadecimal SHA-256 digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
