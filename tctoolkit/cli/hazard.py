"""`tct hazard`."""

from pathlib import Path
from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options

_MAX_PRINTED_SITE_COUNT = 10


@click.command(cls=options.StrictCommand)
@click.argument("tracks", nargs=-1, required=True)
@click.option("--region", help=f"{options.REGION_HELP}  [default: the catalogue's]")
@click.option("--resolution", default=0.1, metavar="DEGREES", help="The spacing of the grid.")
@click.option("--sites", type=Path, metavar="FILE", help="A table with lat and lon.  [default: large cities]")
@click.option("--years", type=int, help="The years that the tracks represent.  [default: those they span]")
@options.seasons
@options.storm
@click.option("--observations", type=Path, metavar="FILE", help="With --storm: sites with measured winds.")
@options.return_periods
@click.option("--wind-model", default="holland", metavar="NAME", help="holland, h08 or a plugin.")
@options.terrain
@click.option("--gust", is_flag=True, help="Give 3-second gusts: the same as --averaging 3s.")
@click.option("--averaging", metavar="1min|10min|3s", help="The averaging period.  [default: 1min]")
@click.option("--unit", default="ms", metavar="ms|kt|mph|kmh", help="The unit of the winds.")
@click.option("--footprints", is_flag=True, help="Also write each storm's peak winds.")
@click.option(
    "--format",
    default="cf",
    metavar="NAME",
    help="Also write csv, parquet, geojson or xlsx maps, or oasis model files.",
)
@options.workers
@options.scheduler
@options.add_run_options
def hazard(tracks: tuple[str, ...], **arguments: Any) -> None:
    """Map the wind of each return period or of one storm, from a catalogue or observed tracks.

    \b
    Examples:
      tct hazard catalogue.nc --sites addresses.csv --gust
      tct hazard bundled --region queensland --footprints
      tct hazard hurdat2 --storm ike:2008 --terrain local --gust --unit mph
    """
    from tctoolkit.cli.console import print_paths, print_table, print_text
    from tctoolkit.tracks.climate import format_climate

    result = tctoolkit.hazard(list(tracks), **arguments)
    storm_count, affecting_count = result.exceedance.storm_count, result.exceedance.affecting_storm_count
    if result.storm is None:
        print_text(f"Storms in {result.span}: {storm_count:,}, with gales from {affecting_count:,}.")
    else:
        print_text(f"{result.span}. {result.storm.describe_errors()}".strip())
    if result.study.climate:
        print_text(format_climate(result.study.climate))
    print_text(f"Winds are in {result.study.unit.label}: {result.study.averaging}; {result.study.exposure}.")
    print_table(result.build_summary(_MAX_PRINTED_SITE_COUNT), result.summary_title)
    print_paths(result.paths)
