"""`tct detect`."""

from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options

_MAX_PRINTED_STORM_COUNT = 20


@click.command(cls=options.StrictCommand)
@click.option("--imagery", metavar="SOURCE", multiple=True, help="Satellite files, or gridsat to download.")
@click.option(
    "--reanalysis", metavar="SOURCE", multiple=True, help="Pressure or height fields, or era5 to order."
)
@click.option("--region", help=f"{options.REGION_HELP}  [default: all of the data]")
@click.option("--start", metavar="TIME", help="The first time, in UTC.")
@click.option("--end", metavar="TIME", help="The last time, in UTC. A date includes the whole day.")
@click.option(
    "--detector",
    metavar="NAME",
    multiple=True,
    help="A storm-detector plugin.  [default: center-network for imagery, closed-contour for fields]",
)
@click.option(
    "--truth", metavar="SOURCE", multiple=True, help="Score against these tracks, beside a baseline."
)
@click.option("--format", default="csv", metavar="NAME", help="Also write the tracks in this format.")
@options.workers
@options.scheduler
@options.add_run_options
def detect(truth: tuple[str, ...], **arguments: Any) -> None:
    """Find and track cyclones in imagery or reanalysis, with no first guess.

    With no source, it runs on a simulated scene.

    \b
    Examples:
      tct detect --imagery frames/ --truth bundled
      tct detect --reanalysis era5.nc --region australia
      tct detect --imagery gridsat --region atlantic --start 2017-09-07 --end 2017-09-12
    """
    from tctoolkit.cli.console import print_paths, print_table, print_text

    result = tctoolkit.detect(truth=list(truth) or None, **arguments)
    print_text(result.summary)
    if len(result.tracks):
        storms = result.storms.nlargest(_MAX_PRINTED_STORM_COUNT, "detections").sort_index()
        title = "Tracks" if len(storms) == len(result.tracks) else "The tracks with the most detections"
        print_table(storms.drop(columns=["start", "fixes"]), title)
    if result.scores is not None:
        print_table(result.scores.drop(columns="mean_error_km"), "Scores of the detector and its baseline")
    print_paths(result.paths)
