"""Tracking of the plugins that a run uses, so that the settings of unused plugins are reported."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_used_plugins: ContextVar[set[str] | None] = ContextVar("used_plugins", default=None)


@contextmanager
def track_plugin_usage() -> Iterator[set[str]]:
    """Yield the set that collects the names given to `record_plugin_usage` within this context."""
    used_plugins: set[str] = set()
    with _used_plugins.set(used_plugins):
        yield used_plugins


def record_plugin_usage(name: str) -> None:
    """Mark the plugin `name` as used. It does nothing outside `track_plugin_usage`."""
    if (used_plugins := _used_plugins.get()) is not None:
        used_plugins.add(name)


def describe_unused_settings(
    settings: Mapping[str, Iterable[str]] | None, used_plugins: set[str]
) -> list[str]:
    """Return a message for each plugin that has values in `settings` and is not in `used_plugins`."""
    return [
        f"{', '.join(f'{name}.{key}' for key in values)} had no effect: this run does not use {name}."
        for name, values in (settings or {}).items()
        if values and name not in used_plugins
    ]
