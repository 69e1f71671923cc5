"""Detection of a file's format, and error messages for content that a library cannot decode."""

import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from tctoolkit.runtime.errors import TctError

DECODING_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    UnicodeError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
)
"""The exceptions that decoders raise for damaged content."""

SHAPEFILE_SIGNATURE = b"\0\0\x27\x0a"

_SIGNATURES = {
    "netcdf": (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
    "grib": (b"GRIB",),
    "parquet": (b"PAR1",),
    "workbook": (b"\xd0\xcf\x11\xe0",),
    "vector": (SHAPEFILE_SIGNATURE, b"SQLite f"),
    "zip": (b"PK\x03\x04",),
    "gzip": (b"\x1f\x8b",),
    "xz": (b"\xfd7zXZ",),
    "bzip2": (b"BZh",),
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_VECTOR_MEMBER_SUFFIXES = (".shp", ".kml")
_VECTOR_TEXT_PATTERN = re.compile(
    rb'\W*(<(\?xml|!--).*)?<kml\b|\W*\{.*"(Feature(Collection)?|features)"', re.DOTALL
)
_VECTOR_TEXT_SAMPLE_BYTES = 1024
_XARRAY_FILE_CACHE_SIZE = 3


def read_signature(path: Path) -> bytes:
    """Read the first 8 bytes of the file at `path`."""
    with path.open("rb") as file:
        return file.read(8)


def detect_file_format(path: Path) -> str:
    """Identify a file's format by its content.

    Parameters
    ----------
    path
        A regular file.

    Returns
    -------
    str
        "netcdf", "tiff", "picture" (PNG, JPEG or GIF),
        "grib", "parquet", "workbook", "vector" (GIS), "zip", "gzip", "xz" or "bzip2";
        empty for any other content.
    """
    with path.open("rb") as file:
        sample = file.read(_VECTOR_TEXT_SAMPLE_BYTES)
    if _VECTOR_TEXT_PATTERN.match(sample):
        return "vector"
    file_format = next((name for name, prefixes in _SIGNATURES.items() if sample.startswith(prefixes)), "")
    return _classify_zip(path) if file_format == "zip" else file_format


def list_vector_members(member_names: Iterable[str]) -> list[str]:
    """Select the shapefiles and KML documents among the `member_names` of a zip."""
    return [
        name
        for name in member_names
        if name.lower().endswith(_VECTOR_MEMBER_SUFFIXES) and "__MACOSX" not in name
    ]


@contextmanager
def translate_read_errors(
    source: object, error_types: tuple[type[Exception], ...] = (*DECODING_ERRORS, ValueError, OverflowError)
) -> Iterator[None]:
    """Convert a library's failure to decode a file into a one-line `TctError`.

    Parameters
    ----------
    source
        The file's name, for the message.
    error_types
        The exceptions that indicate damaged content.
    """
    # An open file holds its decompressed chunks. xarray closes older files, and reopens them on demand.
    xarray = sys.modules.get("xarray")
    caught_types: tuple[type[Exception], ...] = (*error_types, AttributeError)
    try:
        with xarray.set_options(file_cache_maxsize=_XARRAY_FILE_CACHE_SIZE) if xarray else nullcontext():
            yield
    except caught_types as error:
        # netCDF4 raises AttributeError for an attribute that it cannot decode.
        if isinstance(error, AttributeError) and not str(error).startswith("NetCDF:"):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise TctError(f"{source}: it cannot be read, and may be damaged or cut short ({cause})") from error


def _classify_zip(path: Path) -> str:
    """A damaged zip is classified as "zip", and is reported when it is opened."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            return "workbook"
        if list_vector_members(archive.namelist()):
            return "vector"
    return "zip"
