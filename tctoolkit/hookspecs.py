"""The hook through which all plugins, bundled or third-party, are registered."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import pluggy

hookspec = pluggy.HookspecMarker("tctoolkit")
hookimpl = pluggy.HookimplMarker("tctoolkit")

Role = Literal[
    "track-source",
    "scene-source",
    "cropper",
    "predictor",
    "detector",
    "storm-detector",
    "frequency",
    "seeder",
    "generator",
    "intensity",
    "wind-model",
    "vulnerability",
    "terrain",
    "writer",
    "footprint-writer",
]


class RegisterCallback(Protocol):
    """The `register` argument of `register_plugins`."""

    def __call__(self, role: Role, name: str, factory: Callable[..., Any] | str) -> None:
        """Register one plugin.

        Parameters
        ----------
        role
            The role that the plugin implements.
        name
            The name by which users select it.
        factory
            The plugin class, or "module:Class", which is imported on first use.
        """


@hookspec
def register_plugins(register: RegisterCallback) -> None:
    """Register a package's plugins. An implementation does no other work.

    Parameters
    ----------
    register
        The function to call once for each plugin.
    """
