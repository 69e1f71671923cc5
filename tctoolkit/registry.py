"""Plugin discovery, and plugin construction by role and name."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, get_args, get_type_hints

import pluggy

from tctoolkit import hookspecs
from tctoolkit.hookspecs import Role
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.runtime.plugin_usage import record_plugin_usage
from tctoolkit.settings import Settings, configure_plugin, get_setting_fields

ROLES: tuple[Role, ...] = get_args(Role)
_SCRIPT_ORIGIN = "this program"


@dataclass(frozen=True)
class PluginEntry:
    """A registered plugin. `origin` is the distribution that registered it."""

    role: Role
    name: str
    origin: str
    factory: Callable[..., Any] | str

    def load_factory(self) -> Callable[..., Any]:
        """Import the plugin class. Any failure is raised as a `TctError`."""
        try:
            return resolve_name(self.factory) if isinstance(self.factory, str) else self.factory
        except (Exception, SystemExit) as error:  # third-party code can raise anything
            raise TctError(
                f"{self.role} {self.name!r} from {self.origin} failed to load: {error!r}"
            ) from error

    def create_plugin(self, values: Mapping[str, Any]) -> Any:
        """Construct the plugin with the setting `values`. Any failure is raised as a `TctError`."""
        factory = self.load_factory()
        try:
            return configure_plugin(self.name, factory, values)
        except TctError:
            raise
        except (Exception, SystemExit) as error:  # third-party code can raise anything
            raise TctError(
                f"{self.role} {self.name!r} from {self.origin} failed to initialize: {error!r}"
            ) from error


@dataclass
class Registry:
    """Plugin entries by role and name, and the origin and cause of each failed registration."""

    entries: dict[tuple[Role, str], PluginEntry] = field(default_factory=dict)
    failures: list[tuple[str, str]] = field(default_factory=list)

    def add_plugin(self, role: Role, name: str, factory: Callable[..., Any] | str, origin: str) -> None:
        """Add an entry. If another origin has registered the name, record a failure instead."""
        if role not in ROLES:
            raise create_unknown_name_error("role", role, ROLES)
        entry = PluginEntry(role, name.lower(), origin, factory)
        existing_entry = self.entries.get((role, entry.name), entry)
        if existing_entry.origin == origin:
            self.entries[role, entry.name] = entry
        else:
            self.failures.append(
                (origin, f"{role} {name!r} is already registered by {existing_entry.origin}")
            )

    def add_package(self, origin: str, load_module: Callable[[], object]) -> None:
        """Run the hook of the module that `load_module` returns, and record any failure under `origin`."""
        # A separate manager per package isolates its failures.
        manager = pluggy.PluginManager("tctoolkit")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(load_module())
            manager.check_pending()
            if not manager.hook.register_plugins.get_hookimpls():
                raise TctError("it has no register_plugins function marked with @hookimpl")
            manager.hook.register_plugins(
                register=lambda role, name, factory: self.add_plugin(role, name, factory, origin)
            )
        except (Exception, SystemExit) as error:  # third-party code can raise anything
            self.failures.append((origin, f"{type(error).__name__}: {error}"))


@cache
def load_registry() -> Registry:
    """Load the plugins of all installed packages, once per process."""
    registry = Registry()
    packages = [
        (entry_point.dist.name if entry_point.dist else entry_point.name, entry_point)
        for entry_point in entry_points(group="tctoolkit")
    ]
    # Bundled plugins register first, so that installing a package never changes what a bundled name means.
    packages.sort(key=lambda package: (package[0] != "tctoolkit", package[0]))
    for origin, entry_point in packages:
        registry.add_package(origin, entry_point.load)
    return registry


def register(role: Role, name: str, factory: Callable[..., Any] | str) -> None:
    """Register a plugin from a script or notebook, without packaging it.

    Parameters
    ----------
    role
        The role that the plugin implements, such as "predictor".
    name
        The name by which it is selected. Case is ignored. It may replace an earlier call's plugin, but not
        an installed one.
    factory
        The plugin class, or "module:Class".
    """
    registry = load_registry()
    if (entry := registry.entries.get((role, name.lower()))) and entry.origin != _SCRIPT_ORIGIN:
        raise TctError(f"{role} {name!r} is already registered by {entry.origin}: choose another name")
    registry.add_plugin(role, name, factory, _SCRIPT_ORIGIN)


def normalize_name(role: Role, name: object) -> str:
    """Return the plugin `name` in lower case. Raise `TctError` if it is not text, such as a plugin itself."""
    if not isinstance(name, str):
        class_name = getattr(name, "__name__", type(name).__name__)
        raise TctError(
            f"the {role} must be a name, not {class_name}: "
            f"call tctoolkit.register({role!r}, NAME, CLASS), and pass that name"
        )
    return name.lower()


def list_plugin_names(role: Role) -> list[str]:
    """List the names of the plugins of `role`, in registration order."""
    return [entry.name for entry in load_registry().entries.values() if entry.role == role]


def create_plugin(role: Role, name: str, settings: Settings | None = None) -> Any:
    """Construct a plugin, and record that the current run uses it.

    Parameters
    ----------
    role, name
        The plugin to construct.
    settings
        The settings of all plugins; only those under `name` apply.

    Raises
    ------
    TctError
        If the name is unknown, a setting is invalid, or the plugin fails to load.
    """
    registry = load_registry()
    entry = registry.entries.get((role, normalize_name(role, name)))
    if entry is None:
        unknown_name_error = create_unknown_name_error(role, name, list_plugin_names(role))
        failure_hints = [f" {origin} failed to load: see `tct plugins`." for origin, _ in registry.failures]
        raise TctError(f"{unknown_name_error}{''.join(failure_hints)}")
    record_plugin_usage(entry.name)
    return entry.create_plugin((settings or {}).get(entry.name, {}))


def create_available_plugins(role: Role, settings: Settings | None = None) -> dict[str, Any]:
    """Construct every plugin of a role that loads and initializes.

    Parameters
    ----------
    role
        The role.
    settings
        The settings of all plugins. A failure is raised only for a plugin that has values here.

    Returns
    -------
    dict
        The plugins by name, in registration order. `plugins` reports those that fail.
    """
    available_plugins = {}
    for name in list_plugin_names(role):
        values = (settings or {}).get(name, {})
        try:
            available_plugins[name] = load_registry().entries[role, name].create_plugin(values)
        except TctError:
            if values:
                raise
    return available_plugins


def check_settings(settings: Settings | None) -> None:
    """Raise `TctError` if `settings` has an unknown plugin, an unknown key or an invalid value."""
    entries = load_registry().entries.values()
    for name, values in (settings or {}).items():
        # One name can have several roles: `storm` is a cropper, a track source and a writer.
        matching_entries = [entry for entry in entries if entry.name == name]
        if not matching_entries:
            raise create_unknown_name_error("plugin", name, {entry.name for entry in entries})
        known_keys = [
            f"{name}.{key}" for entry in matching_entries for key in get_setting_fields(entry.load_factory())
        ]
        for key in values:
            if f"{name}.{key}" not in known_keys:
                raise create_unknown_name_error("setting", f"{name}.{key}", known_keys)
        for entry in matching_entries:
            entry.create_plugin(values)


def plugins() -> list[dict[str, Any]]:
    """Describe every installed plugin.

    Returns
    -------
    list of dict
        One dict per plugin, with the keys `role`, `name`, `origin`, `summary`, `settings` and `error`.
        `error` is None for a working plugin. A package that failed to register has only `origin` and `error`.
    """
    registry = load_registry()
    entries = sorted(registry.entries.values(), key=lambda entry: ROLES.index(entry.role))
    descriptions = [_describe_plugin(entry) for entry in entries]
    descriptions += [{"origin": origin, "error": cause} for origin, cause in registry.failures]
    return [
        {"role": None, "name": None, "origin": None, "summary": "", "settings": {}, "error": None}
        | description
        for description in descriptions
    ]


def _describe_plugin(entry: PluginEntry) -> dict[str, Any]:
    identity = {"role": entry.role, "name": entry.name, "origin": entry.origin}
    try:
        factory = entry.load_factory()
        setting_fields = get_setting_fields(factory)
        type_hints = get_type_hints(factory) if setting_fields else {}
    except (TctError, NameError) as error:
        return identity | {"error": str(error)}
    settings = {
        key: {
            "type": inspect.formatannotation(type_hints[key]),
            "default": None if setting_field.default is MISSING else setting_field.default,
            "description": setting_field.metadata.get("description", ""),
        }
        for key, setting_field in setting_fields.items()
    }
    summary = (inspect.getdoc(factory) or "").partition("\n")[0]
    return {**identity, "summary": summary, "settings": settings, "error": _find_constructor_error(entry)}


def _find_constructor_error(entry: PluginEntry) -> str | None:
    """Return the constructor's failure under default settings; None on success or if one is required."""
    for setting_field in get_setting_fields(entry.load_factory()).values():
        if setting_field.default is MISSING and setting_field.default_factory is MISSING:
            return None
    try:
        entry.create_plugin({})
    except TctError as error:
        return str(error) if entry.name in str(error) else f"{entry.role} {entry.name!r}: {error}"
    return None
