"""`tct run track`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options


def _convert_empty_to_none(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> object:
    return values or None


def _create_source_option(name: str, help_text: str) -> Callable[[options.Command], options.Command]:
    """Create a repeatable SOURCE option, whose value is None unless it is given."""
    return click.option(
        name, metavar="SOURCE", multiple=True, callback=_convert_empty_to_none, help=help_text
    )


def add_scene_options(command: options.Command) -> options.Command:
    """Add --imagery and --reanalysis to `command`."""
    add_imagery_option = _create_source_option(
        "--imagery",
        "A file, directory or glob, gridsat to download, or simulated (the default for bundled tracks).",
    )
    add_reanalysis_option = _create_source_option(
        "--reanalysis", "700 hPa fields: a file, directory or glob, or era5 to download."
    )
    return add_imagery_option(add_reanalysis_option(command))


@click.group("run")
def run() -> None:
    """Forecast where storms go.

    \b
    Example:
      tct run track --predictor gan
    """


@run.command("track", cls=options.StrictCommand)
@click.option(
    "--predictor",
    metavar="NAME",
    multiple=True,
    default=["gan"],
    help="gan, cliper, kalman, linear, stay or a plugin. Repeat it to compare several.",
)
@add_scene_options
@options.tracks
@options.storm
@options.seasons
@click.option("--at", metavar="TIME|last", help="Start only at this time (UTC).  [default: every time]")
@click.option("--lead", metavar="HOURS", default=3, help="Forecast every 3 hours up to this, 120 at most.")
@click.option("--follow", is_flag=True, help="Continue past the last fix, while the imagery shows the storm.")
@click.option("--members", metavar="N", default=0, help="Draw an ensemble, and give wind probabilities.")
@click.option("--save-frames", is_flag=True, help="Write the predicted frames to frames.nc.")
@click.option(
    "--detector", metavar="NAME", default="reddest-closest", help="Finds the center in a predicted frame."
)
@click.option(
    "--weights", type=Path, metavar="FILE", help="From `tct train track`.  [default: the bundled weights]"
)
@_create_source_option("--truth", "The tracks to verify against.  [default: --tracks]")
@_create_source_option("--forecasts", "Other models to verify: a-decks, or another run's forecasts.csv.")
@click.option(
    "--models", metavar="OFCL,TVCN", help="The other models to compare.  [default: all widely issued]"
)
@click.option("--sites", type=Path, metavar="FILE", help="A table of locations that get wind probabilities.")
@click.option(
    "--format", metavar="WRITER", default="csv", help="For the forecasts, the extended track and the members."
)
@options.add_run_options
def run_track_command(models: str | None, **arguments: Any) -> None:
    """Forecast storms' positions, and score them beside the baselines.

    \b
    Examples:
      tct run track --predictor gan
      tct run track --predictor gan --imagery frames/ --tracks fixes.csv --follow
      tct run track --predictor cliper --tracks bal092022.dat \\
          --at 2022-09-26T12 --lead 120 --members 1000
    """
    from tctoolkit.cli.console import print_paths, print_table
    from tctoolkit.pipelines.forecast.forecaster import find_training_settings
    from tctoolkit.report.tracking_summary import iterate_summary_tables
    from tctoolkit.settings import read_settings

    # A --config file may be shared with `tct train track`; a --set is meant for this command alone.
    assigned_settings = read_settings(assignments=click.get_current_context().params["assignments"])
    for keys in find_training_settings(assigned_settings).values():
        raise click.UsageError(f"--set {keys[0]} is a training setting: pass it to `tct train track`")
    model_names = models.replace(",", " ").split() if models else None
    result = tctoolkit.run_track(models=model_names, **arguments)
    for title, table in iterate_summary_tables(result):
        print_table(table, title)
    print_paths(result.paths)
