"""`tct convert`."""

from pathlib import Path
from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options


@click.command(cls=options.StrictCommand)
@click.argument("source", metavar="IN")
@click.argument("out", type=Path)
@click.option(
    "--format",
    metavar="WRITER",
    help="cf, csv, parquet, xlsx, geojson, storm or climada.  [default: by suffix]",
)
@options.storm
@options.seasons
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
@options.add_settings_options
def convert(**arguments: Any) -> None:
    """Rewrite tracks in another format.

    \b
    Examples:
      tct convert bundled recent.csv --seasons 2020:2024
      tct convert catalogue.nc tracks --format climada
    """
    from tctoolkit.cli.console import print_text

    result = tctoolkit.convert(**arguments)
    storm_noun = "storm" if result.storms == 1 else "storms"
    fix_noun = "fix" if result.fixes == 1 else "fixes"
    print_text(f"Wrote {result.path}: {result.storms:,} {storm_noun}, {result.fixes:,} {fix_noun}")
