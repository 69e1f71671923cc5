"""Typed plugin settings: a plugin is a dataclass, and its fields are its settings."""

import dataclasses
import tomllib
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from tctoolkit.files.text import decode_text
from tctoolkit.runtime.errors import TctError, create_file_error

Settings = Mapping[str, Mapping[str, Any]]
"""Values by plugin and key, such as `{"arima": {"order": (4, 1, 1)}}`."""

_TRAINING_ONLY_KEY = "training"


def setting[T](default: T, description: str, **bounds: float) -> T:
    """Declare a dataclass field that users can set.

    Parameters
    ----------
    default
        The default value.
    description
        The text that `tct plugins NAME` shows.
    **bounds
        Any of `gt`, `ge`, `lt` and `le`.
    """
    return dataclasses.field(default=default, metadata={"description": description, **bounds})


def training_setting[T](default: T, description: str, **bounds: float) -> T:
    """Declare a setting that only a predictor's `train` method reads. The parameters are as in `setting`."""
    return dataclasses.field(
        default=default, metadata={"description": description, _TRAINING_ONLY_KEY: True, **bounds}
    )


def get_setting_fields(factory: Callable[..., Any]) -> dict[str, dataclasses.Field[Any]]:
    """Return the constructor fields of the plugin class `factory` by name; empty unless it is a dataclass."""
    fields = dataclasses.fields(factory) if dataclasses.is_dataclass(factory) else ()
    return {field.name: field for field in fields if field.init}


def find_training_keys(factory: Callable[..., Any], values: Mapping[str, Any]) -> list[str]:
    """Find the keys of `values` that the plugin class `factory` declares with `training_setting`."""
    return [
        key
        for key, field in get_setting_fields(factory).items()
        if key in values and _TRAINING_ONLY_KEY in field.metadata
    ]


def configure_plugin[T](name: str, factory: Callable[..., T], values: Mapping[str, Any]) -> T:
    """Construct a plugin from validated settings.

    Parameters
    ----------
    name
        The plugin's name, for error messages.
    factory
        The plugin class.
    values
        Setting values by key. Text is converted to the field's type. Keys that `factory` lacks are skipped,
        since they may belong to a plugin of the same name in another role.
    """
    fields = get_setting_fields(factory)
    arguments = {
        key: _validate_value(name, factory, fields[key], value)
        for key, value in values.items()
        if key in fields
    }
    return factory(**arguments)


def _validate_value(name: str, factory: Callable[..., Any], field: dataclasses.Field[Any], value: Any) -> Any:
    from pydantic import Field, TypeAdapter, ValidationError

    constraints = {key: bound for key, bound in field.metadata.items() if key != _TRAINING_ONLY_KEY}
    constrained_type: Any = Annotated[get_type_hints(factory)[field.name], Field(**constraints)]
    adapter = TypeAdapter[Any](constrained_type)
    for candidate in _list_interpretations(value):
        try:
            return adapter.validate_python(candidate)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].replace("Input", "it", 1)
    raise TctError(f"setting {name}.{field.name}={value}: {cause}")


def _list_interpretations(value: Any) -> list[Any]:
    """List what text may denote: None, the text itself, or a sequence such as `4,1,1` or `(4, 1, 1)`."""
    if not isinstance(value, str):
        return [value]
    if value.lower() == "none":
        return [None, value]
    if "," in value or value.startswith(("[", "(")):
        return [value, [item.strip(" '\"") for item in value.strip("[]()").split(",") if item.strip()]]
    return [value]


def read_settings(
    config: str | PathLike[str] | None = None, assignments: Iterable[str] = ()
) -> dict[str, dict[str, Any]]:
    """Read plugin settings from a file and from assignments.

    Parameters
    ----------
    config
        A TOML file with one table per plugin, or None.
    assignments
        Strings of the form `PLUGIN.KEY=VALUE`, which override the file.

    Returns
    -------
    dict
        Values by plugin and key, for the `settings` parameter of any command's function.
    """
    settings = {} if config is None else _read_toml(Path(config))
    assigned_values: dict[tuple[str, str], str] = {}
    for assignment in assignments:
        plugin, key, value = _parse_assignment(assignment)
        previous_value = assigned_values.setdefault((plugin, key), value)
        if previous_value != value:
            raise TctError(
                f"the setting {plugin}.{key} is given twice, as {previous_value} and {value}: give one value"
            )
        settings.setdefault(plugin, {})[key] = value
    return settings


def _parse_assignment(assignment: str) -> tuple[str, str, str]:
    """Split `PLUGIN.KEY=VALUE` into its normalized parts."""
    target, equals_sign, value = assignment.partition("=")
    plugin, _, key = target.strip().rpartition(".")
    if not (plugin and equals_sign):
        raise TctError(f"setting {assignment!r}: write it as PLUGIN.KEY=VALUE, such as arima.order=4,1,1")
    return plugin.lower(), key.replace("-", "_"), value.strip()


def _read_toml(path: Path) -> dict[str, dict[str, Any]]:
    try:
        tables = tomllib.loads(decode_text(path.read_bytes()))
    except ValueError as error:
        raise create_file_error(path, f"not valid TOML: {error}") from error
    for key, table in tables.items():
        if not isinstance(table, dict):
            raise create_file_error(path, f"{key!r} must be in a plugin's table, such as [arima]")
    return {
        plugin.lower(): {key.replace("-", "_"): value for key, value in table.items()}
        for plugin, table in tables.items()
    }
