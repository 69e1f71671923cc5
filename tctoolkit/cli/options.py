"""Options that several commands share. A command receives them under the Python API's names."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from itertools import count
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]


class StrictCommand(click.Command):
    """A command that refuses a repeated single-value option, of which click would keep only the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(args.copy())
        for option, occurrence_count in Counter(occurrences).items():
            is_switch = isinstance(option, click.Option) and option.is_flag and not option.secondary_opts
            if occurrence_count > 1 and not (option.multiple or is_switch or ctx.resilient_parsing):
                name = "/".join([*option.opts, *option.secondary_opts])
                raise click.UsageError(f"{name} is given {occurrence_count} times, and takes one value", ctx)
        return super().parse_args(ctx, args)


tracks = click.option(
    "--tracks",
    metavar="SOURCE",
    multiple=True,
    default=["bundled"],
    help="A file, directory or glob, or hurdat2 or ibtracs to download. Repeat it to merge sources.",
)
seasons = click.option(
    "--seasons",
    metavar="LIST",
    help="Use only these seasons or ranges FIRST:LAST[:STEP], such as 1992,2004:2024.",
)
storm = click.option("--storm", metavar="ID|NAME:SEASON", help="Use only this storm.")
workers = click.option("--workers", type=int, help="Chunks to process at once.  [default: one per core]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
terrain = click.option(
    "--terrain",
    metavar="NAME",
    help="open (design codes), local (anemometers) or a plugin.  [default: open; sea for h08]",
)
return_periods = click.option(
    "--return-periods",
    metavar="YEARS,YEARS",
    help="Such as 300,700,1700.  [default: standard ones up to 1000]",
)
REGION_HELP = "Countries, states or basins (florida,texas), WEST,SOUTH,EAST,NORTH, or a GIS file of polygons."


def add_settings_options(command: Command) -> Command:
    """Add --set and --config, passed to `command` as `settings`, and show progress and warnings."""

    @click.option(
        "--set",
        "assignments",
        metavar="PLUGIN.KEY=VALUE",
        multiple=True,
        help="A setting; `tct plugins` lists them.",
    )
    @click.option("--config", type=Path, metavar="FILE.toml", help="Settings, in a table for each plugin.")
    @wraps(command)
    def run_with_settings(config: Path | None, assignments: tuple[str, ...], **options: Any) -> None:
        from tctoolkit.cli.console import show_progress_and_warnings
        from tctoolkit.settings import read_settings

        _check_plugins_selected(read_settings(assignments=assignments), options)
        with show_progress_and_warnings():
            command(settings=read_settings(config, assignments), **options)

    return run_with_settings


def _check_plugins_selected(assigned_plugins: Iterable[str], options: Mapping[str, Any]) -> None:
    """Refuse a --set for a plugin whose role's option, such as --wind-model, selects another plugin."""
    from tctoolkit import registry

    for name in assigned_plugins:
        roles = [role for role, plugin_name in registry.load_registry().entries if plugin_name == name]
        # The baselines run whichever predictor is selected.
        if len(roles) == 1 and (role := roles[0]) != "predictor":
            selected = options.get(role.replace("-", "_")) or name
            if selected.lower() != name:
                raise click.UsageError(
                    f"--set for {name} has no effect with --{role} {selected}: add --{role} {name}"
                )


def add_run_options(command: Command) -> Command:
    """Add `out`, `seed`, `report` and `settings`, which every computing command takes, to `command`."""

    @click.option(
        "--out", type=Path, metavar="DIR", help="The output directory.  [default: a new one in tct-output]"
    )
    @click.option("--seed", default=0, help="The same seed gives the same result.")
    @click.option("--report/--no-report", default=True, help="Write report.html.")
    @add_settings_options
    @wraps(command)
    def run_with_output_directory(out: Path | None, **options: Any) -> None:
        directory = out or _create_default_directory(click.get_current_context().command_path.split()[1])
        try:
            command(out=directory, **options)
        finally:
            if out is None and directory.is_dir() and not any(directory.iterdir()):
                directory.rmdir()

    return run_with_output_directory


def _create_default_directory(command: str) -> Path:
    """Create a unique directory immediately, so that runs that start in the same second never share one."""
    stem = f"{command}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count(1):
        directory = Path("tct-output", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            directory.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return directory
