"""The `scene-source` role, which supplies imagery and reanalysis. A plugin implements any Protocols."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Layer, SceneQuery
    from tctoolkit.tracks import Tracks


@runtime_checkable
class SceneReader(Protocol):
    """Reads the user's files. A reader with the class attribute ``is_fallback = True`` is tried last."""

    def read(self, source: Path | xr.Dataset) -> Sequence[Layer] | None:
        """Open one file or Dataset without reading its pixels.

        Parameters
        ----------
        source : pathlib.Path or xarray.Dataset

        Returns
        -------
        sequence of Layer, or None
            None if `source` is in another format. `tctoolkit.scene.dataset_layer` builds a layer.

        Raises
        ------
        tctoolkit.scene.UnsupportedContentError
            If the format is recognized but the content is not usable, such as another pressure level.
        """


@runtime_checkable
class FieldReader(Protocol):
    """A `SceneReader` that also reads the fields that storm detectors use. It is tried before `read`."""

    def read_fields(self, source: Path | xr.Dataset) -> Sequence[Layer] | None:
        """Open one file or Dataset without reading its pixels.

        Parameters
        ----------
        source : pathlib.Path or xarray.Dataset

        Returns
        -------
        sequence of Layer, or None
            Layers with any of the channels `sea_level_pressure` (hPa), and `height_L` (m), `vorticity_L`
            (1/s), `u_L` and `v_L` (m/s) at a level of L hPa. None or empty if `source` has none of them.
        """


@runtime_checkable
class SceneArchive(Protocol):
    """Supplies the frames of any storm when it is selected by name, as in ``imagery="gridsat"``."""

    def layers(self, storm: Tracks, seed: int) -> Sequence[Layer]:
        """Return lazy layers for one storm.

        Parameters
        ----------
        storm : Tracks
            Exactly one storm. `tctoolkit.scene.list_archive_times` gives the times to supply.
        seed : int
            The seed for any random choice.

        Returns
        -------
        sequence of Layer
            Layers that extend past the last fix, and download nothing until a frame is sampled.
        """


@runtime_checkable
class RegionArchive(Protocol):
    """Supplies the frames of a region and a period, without a track."""

    def query_layers(self, query: SceneQuery, seed: int) -> Sequence[Layer]:
        """Return lazy layers for a region and a period.

        Parameters
        ----------
        query : SceneQuery
            The box and the UTC period. `query.list_times` lists the times, and rejects an open period.
        seed : int
            The seed for any random choice.

        Returns
        -------
        sequence of Layer
            Layers that download nothing until a frame is sampled.
        """
