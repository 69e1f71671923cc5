"""The role that stores tracks in a file format."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Protocol

from tctoolkit.tracks import Tracks


class Writer(Protocol):
    """The `writer` role.

    Attributes
    ----------
    suffix : str
        The file suffix, such as ".nc"; empty for a format that is a directory.
    allows_new_columns : bool, optional
        If true, a chunk may have columns that the first chunk lacks.
    requires_wind : bool, optional
        If true, the format cannot store a storm that has no intensity.
    """

    suffix: ClassVar[str]

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write the chunks as they arrive.

        Parameters
        ----------
        chunks
            At least one chunk; only a sole chunk can be empty. All have the same columns, in the same order
            and with the same dtypes, and the same years, area, region and climate.
        path
            A staging path that does not exist yet. It is published if the method returns normally.
        """
