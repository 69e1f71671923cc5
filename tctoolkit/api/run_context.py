"""The output directory of one run: staged files are published together on success, with `run.json`."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from importlib.metadata import version
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from tctoolkit import registry
from tctoolkit.files import PARTIAL_PREFIX, compute_sha256, name_write_errors, read_json, write_json
from tctoolkit.files.sources import expand_user_path
from tctoolkit.geo.box import Box
from tctoolkit.geo.regions import Region
from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import TctError, create_file_error
from tctoolkit.runtime.plugin_usage import describe_unused_settings, track_plugin_usage
from tctoolkit.runtime.run_log import RECORD_FILE_NAME, current_run, log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks.climate import ClimateMetadata

REPORT_FILE_NAME = "report.html"

_STAGING_PREFIX = f"{PARTIAL_PREFIX}run-"
_UNRECORDED_ARGUMENTS = ("workers", "scheduler", "report")
_OUT_HINT = "choose another output directory"
_LOCK_NAME = f"{PARTIAL_PREFIX}lock"


class RunContext:
    """A context manager for one run of a command.

    A run replaces the files of an earlier run of the same command in `out`, and no others. It locks `out`
    on entry, so a concurrent run into the same directory is refused.

    Parameters
    ----------
    command
        The name of the command, such as "run track".
    out
        The output directory. With None, the context only validates the settings and collects warnings.
    seed
        The random seed, at least 0.
    settings
        Plugin settings.
    **options
        The other arguments, for `run.json`.

    Attributes
    ----------
    notes : list of str
        The warnings logged so far.
    paths : list of Path
        The published files and directories; filled on exit.
    """

    def __init__(
        self,
        command: str,
        out: str | PathLike[str] | None,
        *,
        seed: int,
        settings: Settings | None,
        **options: Any,
    ) -> None:
        registry.check_settings(settings)
        if seed < 0:
            raise TctError(f"seed={seed}: must be at least 0")
        self.command = command
        self.output_directory = None if out is None else expand_user_path(out)
        self.notes: list[str] = []
        self.inputs: set[Path] = set()
        self.paths: list[Path] = []
        self._record = {
            "command": command,
            "seed": seed,
            "options": {name: _serialize_option(value) for name, value in options.items()},
            "settings": settings or {},
        }
        self._settings = settings
        self._replaceable_files: set[Path] = set()
        self._cleanup = ExitStack()

    @classmethod
    def from_arguments(cls, command: str, arguments: Mapping[str, Any]) -> Self:
        """Create the context of a public function, and validate its `years` argument if it has one.

        Parameters
        ----------
        command
            The name of the command, such as "run track".
        arguments
            The function's `locals()`, taken before it defines a variable. It includes `out`, `seed` and
            `settings`. All the others are recorded as options, except those that cannot change the result.
        """
        if arguments.get("years") is not None:
            limits.check_years(arguments["years"])
        options = {name: value for name, value in arguments.items() if name not in _UNRECORDED_ARGUMENTS}
        return cls(command, options.pop("out"), **options)

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            if self.output_directory is not None:
                self._prepare_directory(self.output_directory, cleanup)
            self._used_plugins = cleanup.enter_context(track_plugin_usage())
            cleanup.enter_context(current_run.set(self))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        with self._cleanup:
            if error is not None:
                raise error  # through `name_write_errors`, for a plugin that writes files itself
            for message in describe_unused_settings(self._settings, self._used_plugins):
                log_warning(message)
            if self.output_directory is not None:
                self._publish_files(self.output_directory)

    def reserve_path(self, name: str) -> Path:
        """Return the staging path of an output. Call it before long work, so that a conflict fails early.

        Parameters
        ----------
        name
            The path of the file or directory, relative to `out`.
        """
        if self.output_directory is None:
            raise ValueError("reserve_path needs a run with `out`")
        for existing_path in _list_files(self.output_directory / name):
            self._check_replaceable(existing_path)
        return self._staging_directory / name

    def record_climate(self, climate: ClimateMetadata) -> None:
        """Add the `climate` of the run's catalogue to `run.json`, unless it is empty."""
        if climate:
            self._record["climate"] = dict(climate)

    def add_input(self, path: Path) -> None:
        """Record `path` as an input; raise `TctError` if this run would replace it."""
        resolved_path = path.resolve()
        if resolved_path in self.inputs:  # imagery is recorded once per window that is read
            return
        if resolved_path in map(Path.resolve, self._replaceable_files):
            raise create_file_error(
                path, f"this input is part of the run that would be replaced: {_OUT_HINT}"
            )
        self.inputs.add(resolved_path)

    def _prepare_directory(self, directory: Path, cleanup: ExitStack) -> None:
        """Create and lock `directory`, and create the staging directory inside it."""
        if directory.is_file():
            raise create_file_error(directory, "`out` must be a directory, and this is a file")
        if not directory.exists():
            directory.mkdir(parents=True, exist_ok=True)
            cleanup.callback(_remove_if_empty, directory)
        cleanup.enter_context(name_write_errors(directory))
        cleanup.enter_context(_lock_directory(directory))
        self._replaceable_files = self._find_previous_outputs(directory)
        self._check_replaceable(directory / REPORT_FILE_NAME)
        # With the lock held, any other staging directory belongs to a killed run.
        for stale_directory in directory.glob(f"{_STAGING_PREFIX}*"):
            shutil.rmtree(stale_directory, ignore_errors=True)
        self._staging_directory = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=directory))
        cleanup.callback(shutil.rmtree, self._staging_directory)

    def _check_replaceable(self, path: Path) -> None:
        if path.exists() and path not in self._replaceable_files:
            raise create_file_error(
                path, f"tct did not write this file, or it has changed: move it, or {_OUT_HINT}"
            )

    def _find_previous_outputs(self, directory: Path) -> set[Path]:
        """Find the files of the previous run in `directory` whose checksums are unchanged."""
        record_path = directory / RECORD_FILE_NAME
        if not record_path.exists():
            return set()
        try:
            record = read_json(record_path)
            command, checksums = record["command"], dict(record["tctoolkit_outputs"])
        except ValueError, KeyError, TypeError:
            raise create_file_error(record_path, f"tct did not write this file: {_OUT_HINT}") from None
        if command != self.command:
            raise create_file_error(directory, f"it contains the results of `tct {command}`: {_OUT_HINT}")
        unchanged_paths = {record_path}
        for name, checksum in checksums.items():
            path = directory / name
            is_inside = path.resolve().is_relative_to(directory.resolve())
            if is_inside and path.is_file() and compute_sha256(path) == checksum:
                unchanged_paths.add(path)
        return unchanged_paths

    def _publish_files(self, directory: Path) -> None:
        """Move the staged files into `directory`, and delete the previous run's other files."""
        staging_directory = self._staging_directory
        names = [path.relative_to(staging_directory) for path in _list_files(staging_directory)]
        for name in names:
            self._check_replaceable(directory / name)
        record = {
            "version": version("tctoolkit"),
            **self._record,
            "inputs": {str(path): compute_sha256(path) for path in sorted(self.inputs) if path.is_file()},
            "tctoolkit_outputs": {
                name.as_posix(): compute_sha256(staging_directory / name) for name in names
            },
            "notes": self.notes,
        }
        write_json(record, staging_directory / RECORD_FILE_NAME)
        names.append(Path(RECORD_FILE_NAME))  # moved last, because it marks the directory as complete
        self.paths[:] = [directory / path.name for path in sorted(staging_directory.iterdir())]
        for obsolete_path in self._replaceable_files - {directory / name for name in names}:
            obsolete_path.unlink(missing_ok=True)
            _remove_if_empty(obsolete_path.parent)
        for name in names:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / name).replace(directory / name)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Hold an operating system lock, which is released however the process exits."""
    from filelock import FileLock, Timeout

    lock_path = directory / _LOCK_NAME
    try:
        lock = FileLock(lock_path, blocking=False, thread_local=False).acquire()
    except Timeout:
        raise create_file_error(
            directory, f"another run is writing to this directory: wait for it, or {_OUT_HINT}"
        ) from None
    with lock:
        try:
            yield
        finally:
            # Unlinked before the release: afterwards the file could be the next run's lock.
            with suppress(OSError):
                lock_path.unlink()


def _serialize_option(option: object) -> object:
    """Convert an option for `run.json`. In-memory data is recorded by its type name."""
    if isinstance(option, list | tuple | range):
        return [_serialize_option(item) for item in option]
    if isinstance(option, dict):
        return {str(key): _serialize_option(item) for key, item in option.items()}
    is_vector = isinstance(option, np.ndarray) and option.ndim == 1
    if is_vector or isinstance(option, str | PathLike | Real | date | np.generic | None):
        return option
    if isinstance(option, Region):
        return option.name
    return str(option) if isinstance(option, Box) else f"<{type(option).__name__}>"


def _list_files(path: Path) -> list[Path]:
    return sorted(child for child in path.rglob("*") if child.is_file()) if path.is_dir() else [path]


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
