"""`tct loss`."""

from pathlib import Path
from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options


def _parse_columns(
    _context: click.Context, _option: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, str]:
    columns = {}
    for assignment in assignments:
        key, equals_sign, title = assignment.partition("=")
        if not equals_sign or key.strip().lower() in columns:
            raise click.BadParameter(
                f"{assignment!r} must be KEY=TITLE, such as value=tiv_2012, once for each key"
            )
        columns[key.strip().lower()] = title.strip()
    return columns


@click.command(cls=options.StrictCommand)
@click.argument("tracks", nargs=-1, required=True)
@click.option(
    "--exposure",
    type=Path,
    required=True,
    metavar="FILE",
    help="An OED location file, or a table with lat, lon and value.",
)
@click.option("--accounts", type=Path, metavar="FILE", help="An OED account file.")
@click.option(
    "--vulnerability",
    default="hazus",
    metavar="NAME|FILE",
    help="hazus, emanuel, economic, a plugin, or a table of wind_ms and damage_ratio.",
)
@click.option(
    "--columns",
    multiple=True,
    callback=_parse_columns,
    metavar="KEY=TITLE",
    help="The exposure's column for value, deductible, limit and so on; limit= reads none. Repeatable.",
)
@click.option(
    "--skip-incomplete",
    is_flag=True,
    help="Leave out rows with no position or value, and report their value.",
)
@click.option(
    "--group-by",
    multiple=True,
    metavar="COLUMN",
    help="Divide the losses by a column of the exposure. Repeatable.",
)
@click.option(
    "--event-layer",
    metavar="'LIMIT xs ATTACHMENT'",
    help="A layer on each event's gross loss, such as '50m xs 10m'.",
)
@click.option(
    "--annual-layer",
    metavar="'LIMIT xs ATTACHMENT'",
    help="A layer on each year's gross loss, or on its recoveries from the event layer.",
)
@click.option("--years", type=int, help="The years that the tracks represent.  [default: those they span]")
@options.seasons
@options.storm
@click.option(
    "--wind-model", metavar="NAME", help="holland, h08 or a plugin.  [default: the vulnerability's]"
)
@click.option("--terrain", metavar="NAME", help="open, local or a plugin.  [default: the vulnerability's]")
@options.return_periods
@click.option(
    "--samples", default=32, help="Damage samples per storm, for accounts whose terms combine locations."
)
@click.option(
    "--format",
    default="csv",
    metavar="NAME",
    help="csv, xlsx or parquet tables, or ord to add Oasis's ORD tables.",
)
@options.workers
@options.scheduler
@options.add_run_options
def loss(tracks: tuple[str, ...], **arguments: Any) -> None:
    """Compute a portfolio's wind losses, from a catalogue, observed tracks or one storm.

    \b
    Examples:
      tct loss catalogue.nc --exposure locations.csv --accounts accounts.csv
      tct loss bundled --storm 1992230N11325 --exposure homes.xlsx --group-by county
    """
    from tctoolkit.cli.console import print_paths, print_table, print_text
    from tctoolkit.report.loss_text import build_period_table, describe_model, describe_portfolio

    result = tctoolkit.loss(list(tracks), **arguments)
    for sentence in [describe_portfolio(result), *describe_model(result)]:
        print_text(sentence)
    if result.periods:
        print_table(
            build_period_table(result), "Loss by return period: largest event (OEP) and annual total (AEP)"
        )
    print_text(result.headline)
    print_paths(result.paths)
