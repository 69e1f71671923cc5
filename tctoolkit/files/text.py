"""Decoding of text that was saved as UTF-8, UTF-16 or Windows-1252."""

from pathlib import Path
from typing import IO

_SAMPLE_BYTES = 2**24
_BYTE_ORDER_MARK = "\ufeff"


def decode_text(content: bytes) -> str:
    """Decode `content` by its byte order mark, or else as UTF-8 if it is valid, or else as Windows-1252."""
    return content.decode(_detect_encoding(content), "replace").removeprefix(_BYTE_ORDER_MARK)


def detect_file_encoding(path: Path) -> str:
    """Name the encoding that `decode_text` would use for the first 16 MiB of the file at `path`."""
    with path.open("rb") as stream:
        # The sample ends before a line feed, which is a character boundary.
        sample = stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES).removesuffix(b"\n")
    return _detect_encoding(sample)


def open_text(path: Path, encoding: str | None = None) -> IO[str]:
    """Open a text file with universal newlines, positioned after its byte order mark.

    Parameters
    ----------
    path
        A regular file.
    encoding
        The result of `detect_file_encoding`, if the caller already has it.

    Returns
    -------
    text stream
        A byte that is invalid in the encoding becomes U+FFFD.
    """
    stream = path.open(encoding=encoding or detect_file_encoding(path), errors="replace")
    if stream.read(1) != _BYTE_ORDER_MARK:
        stream.seek(0)
    return stream


def _detect_encoding(content: bytes) -> str:
    if content.isascii():  # The usual case does not pay for the import.
        return "utf-8"
    from bs4 import UnicodeDammit

    # Latin-1 accepts the five bytes that Windows-1252 leaves undefined, so nothing is guessed statistically.
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).original_encoding or "utf-8"
