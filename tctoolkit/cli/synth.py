"""`tct synth`."""

from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options


@click.command(cls=options.StrictCommand)
@click.option("--region", required=True, help=options.REGION_HELP)
@click.option("--years", default=1000, help="Number of years to simulate.")
@options.tracks
@click.option("--seasons", metavar="LIST", help="Seasons to fit on.  [default: the reliably observed ones]")
@click.option(
    "--frequency", metavar="PLUGIN", default="arima", help="Annual counts: arima or negative-binomial."
)
@click.option("--seeder", metavar="PLUGIN", default="kmeans", help="Selects observed storms as seeds.")
@click.option(
    "--generator", metavar="PLUGIN", default="autoencoder", help="Generates a track from each seed."
)
@click.option(
    "--intensity", metavar="PLUGIN", default="statistical", help="Simulates wind, pressure and size."
)
@click.option(
    "--warming", metavar="DEGREES", default=0.0, help="Global warming since the fitted climate, in °C."
)
@click.option(
    "--warming-percentile", default=50, help="Percentile of the published responses: 10, 25, 50, 75 or 90."
)
@click.option("--enso", metavar="PHASE", help="el-nino, neutral or la-nina in every year.  [default: mixed]")
@click.option("--enso-index", metavar="FILE", help="Observed ENSO phases or index.  [default: bundled]")
@click.option("--format", metavar="WRITER", default="cf", help="cf, csv, parquet, geojson, storm or climada.")
@options.workers
@options.scheduler
@options.add_run_options
def synth(**arguments: Any) -> None:
    """Simulate many years of storms for a region.

    \b
    Examples:
      tct synth --region florida
      tct synth --region queensland --years 10000 --warming 2 --format csv
      tct synth --region fiji --enso el-nino
    """
    from tctoolkit.cli.console import print_paths, print_table

    result = tctoolkit.synth(**arguments)
    table = result.rates.rename(columns={"long_term": "long-term mean"})
    print_table(table, f"{result.storms:,} storms in {arguments['years']:,} simulated years. Storms a year:")
    print_paths(result.paths)
