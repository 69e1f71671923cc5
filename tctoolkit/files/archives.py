"""Extraction of tar and zip archives that hold several files."""

import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from typing import Any, NamedTuple

from tctoolkit.files.atomic import name_write_errors
from tctoolkit.files.compression import DECOMPRESSORS, check_unpacked_size, decompress_file
from tctoolkit.files.formats import DECODING_ERRORS, detect_file_format, translate_read_errors
from tctoolkit.runtime import limits

_TAR_SIGNATURE, _TAR_SIGNATURE_OFFSET = b"ustar", 257


class _Member(NamedTuple):
    name: str
    size: int
    open_stream: Callable[[], Any]


def is_multi_file_archive(path: Path) -> bool:
    """Test whether `path` is a tar file, compressed or not, or a zip of several independent files.

    A workbook, a KMZ file and a zipped shapefile are each one document. A file that cannot be opened is not
    an archive, so that its reader reports the cause.
    """
    if not path.is_file():
        return False
    try:
        file_format = detect_file_format(path)
        with path.open("rb") as stream:
            if file_format == "zip":
                names = zipfile.ZipFile(stream).namelist()
                return sum(not (name.endswith("/") or "__MACOSX" in name) for name in names) > 1
            content = DECOMPRESSORS[file_format](stream) if file_format in DECOMPRESSORS else stream
            header = content.read(_TAR_SIGNATURE_OFFSET + len(_TAR_SIGNATURE))
    except DECODING_ERRORS:
        return False
    return bool(header[_TAR_SIGNATURE_OFFSET:] == _TAR_SIGNATURE)


def extract_archive(path: Path, exit_stack: ExitStack) -> dict[Path, str]:
    """Extract the regular files of an archive to a temporary directory.

    Parameters
    ----------
    path
        A file that `is_multi_file_archive` accepts.
    exit_stack
        Deletes the directory when it exits.

    Returns
    -------
    dict
        Each member's name in the archive, by its extracted path, in order of name. Hidden files are omitted.
    """
    root = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="tct-")))
    directories: dict[PurePosixPath, Path] = {}
    names_by_path: dict[Path, str] = {}
    with ExitStack() as open_files, translate_read_errors(path, (*DECODING_ERRORS, tarfile.TarError)):
        members, total_size = [], 0
        for member_count, member in enumerate(_iterate_members(path, open_files), 1):
            total_size += member.size
            limits.MAX_ARCHIVE_MEMBERS.check_amount(member_count, path)
            check_unpacked_size(total_size, path.stat().st_size, path)
            if not _is_hidden(member.name):
                members.append(member)
        # Of members with one name, the last replaces the others, as in `tar --extract`.
        for name, member in sorted({PurePosixPath(member.name): member for member in members}.items()):
            # Directories are numbered, so that no name can lead outside `root`. Sidecar files stay together.
            directory = directories.setdefault(name.parent, root / str(len(directories)))
            directory.mkdir(exist_ok=True)
            member_path = directory / name.name
            with (
                name_write_errors(member_path),
                member_path.open("wb") as file,
                member.open_stream() as stream,
            ):
                copyfileobj(stream, file)
            names_by_path[member_path] = str(name)
    return names_by_path


def _iterate_members(path: Path, open_files: ExitStack) -> Iterator[_Member]:
    if detect_file_format(path) == "zip":
        zip_file = open_files.enter_context(zipfile.ZipFile(path))
        for zip_info in zip_file.infolist():
            if not zip_info.is_dir():
                yield _Member(
                    zip_info.filename.replace("\\", "/"), zip_info.file_size, partial(zip_file.open, zip_info)
                )
        return
    tar_file = open_files.enter_context(tarfile.TarFile(decompress_file(path, open_files)))
    for tar_info in tar_file:
        if tar_info.isfile():
            yield _Member(
                tar_info.name.replace("\\", "/"), tar_info.size, partial(tar_file.extractfile, tar_info)
            )


def _is_hidden(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.name or path.name.startswith(".") or "__MACOSX" in path.parts
