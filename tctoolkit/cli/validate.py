"""`tct validate`."""

from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options


@click.command(cls=options.StrictCommand)
@click.argument("catalogue")
@options.tracks
@click.option("--seasons", metavar="LIST", help="Test seasons, ideally not fitted ones.")
@click.option("--replay", metavar="LIST", help="The baseline's seasons.  [default: the others]")
@click.option("--region", help=f"{options.REGION_HELP}  [default: the catalogue's]")
@click.option("--years", type=int, help="The catalogue's span, or the number of its first years to score.")
@click.option("--format", default="json", help="With csv or xlsx, also write each table of scores.")
@options.add_run_options
def validate(**arguments: Any) -> None:
    """Score any catalogue against observed seasons, beside a replay of history.

    \b
    Example:
      tct synth --region florida --seasons 1980:2010 --out florida
      tct validate florida/catalogue.nc --seasons 2011:2024
    """
    from tctoolkit.cli.console import print_paths, print_table, print_text
    from tctoolkit.tracks.climate import format_climate

    result = tctoolkit.validate(**arguments)
    if result.climate:
        print_text(format_climate(result.climate))
    print_text(result.comparison)
    print_table(result.errors, "Errors (lower is better)")
    print_table(result.statistics, "Storms with gales in the area")
    if len(result.landfalls):
        print_text(
            f"{result.band_coverage:.0%} of the observed landfall rates lie in the catalogue's 5-95% band."
        )
    print_paths(result.paths)
