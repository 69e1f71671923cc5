"""`tct plugins`."""

import json
from typing import Any

import click

import tctoolkit


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def plugins(name: str | None, as_json: bool) -> None:
    """List the plugins and their settings.

    With NAME, explain the settings of that plugin.

    \b
    Examples:
      tct plugins
      tct plugins arima
    """
    from tctoolkit.runtime.errors import create_unknown_name_error

    installed_plugins = tctoolkit.plugins()
    selected_plugins = [
        plugin for plugin in installed_plugins if name is None or plugin["name"] == name.lower()
    ]
    if name is not None and not selected_plugins:
        raise create_unknown_name_error(
            "plugin", name, {plugin["name"] for plugin in installed_plugins} - {None}
        )
    if as_json:
        click.echo(json.dumps(selected_plugins, indent=2, default=str))
        return
    working_plugins = [plugin for plugin in selected_plugins if not plugin["error"]]
    if name is None:
        _print_overview(working_plugins)
    else:
        _print_settings(working_plugins)
    for plugin in selected_plugins:
        if plugin["error"]:
            click.echo(f"Broken plugin from {plugin['origin']}: {plugin['error']}")


def _print_overview(plugins: list[dict[str, Any]]) -> None:
    from tctoolkit.cli.console import print_rows

    rows = [
        [plugin["role"], plugin["name"], ", ".join(plugin["settings"]), plugin["origin"]]
        for plugin in plugins
    ]
    print_rows("Plugins (`tct plugins NAME` explains one)", ["role", "name", "settings", "origin"], rows)


def _print_settings(plugins: list[dict[str, Any]]) -> None:
    from tctoolkit.cli.console import print_rows

    for plugin in plugins:
        rows = [
            [f"{plugin['name']}.{key}", setting["type"], str(setting["default"]), setting["description"]]
            for key, setting in plugin["settings"].items()
        ]
        title = f"{plugin['role']} {plugin['name']}: {plugin['summary']}"
        print_rows(title, ["setting", "type", "default", "meaning"], rows)
