"""Resolution of a source, as the user names it, to files."""

import glob
import os
from collections.abc import Collection
from os import PathLike
from pathlib import Path

from tctoolkit.runtime.errors import TctError, create_file_error, create_unknown_name_error


def expand_user_path(source: str | PathLike[str]) -> Path:
    """Expand a leading `~` in `source`. An unknown user's name is left unchanged."""
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def is_plugin_name(source: object, plugin_names: Collection[str]) -> bool:
    """Test whether `source` is one of the lowercase `plugin_names`. An existing path takes precedence."""
    return isinstance(source, str) and source.lower() in plugin_names and not Path(source).exists()


def list_source_files(
    source: str | PathLike[str],
    *,
    recursive: bool = False,
    plugin_kind: str = "source",
    plugin_names: Collection[str] = (),
) -> list[Path]:
    """List the files that a path, a directory or a glob pattern refers to.

    Parameters
    ----------
    source
        A file, a pipe, a directory or a glob pattern. Hidden files in a directory are skipped.
    recursive
        Whether to descend into subdirectories, and into directories that the pattern matches.
    plugin_kind, plugin_names
        The plugin names to suggest if `source` is a bare word that does not exist, and their noun.

    Returns
    -------
    list of Path
        Sorted, without duplicates; empty if a directory or the matches of a pattern hold no file.

    Raises
    ------
    TctError
        If nothing matches `source`.
    """
    path = expand_user_path(source)
    if source and path.exists():
        return _list_directory(path, recursive=recursive) if path.is_dir() else [path]
    matches = [Path(match) for match in glob.glob(str(path), recursive=True) if source]  # noqa: PTH207
    if matches:
        files = {match for match in matches if match.is_file()}
        if recursive:
            for directory in filter(Path.is_dir, matches):
                files.update(_list_directory(directory, recursive=True))
        return sorted(files)
    is_bare_word = path.name == os.fspath(source) and not path.suffix and not glob.has_magic(path.name)
    if source and is_bare_word and plugin_names:
        suggestion = create_unknown_name_error(plugin_kind, path.name, plugin_names)
        raise TctError(f"{source}: no such file, and {suggestion}")
    raise create_file_error(source, "no such file or directory")


def _list_directory(directory: Path, *, recursive: bool) -> list[Path]:
    return sorted(
        path
        for path in (directory.rglob("*") if recursive else directory.iterdir())
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    )
