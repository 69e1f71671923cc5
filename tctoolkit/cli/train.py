"""`tct train track`."""

from typing import Any

import click

import tctoolkit
from tctoolkit.cli import options
from tctoolkit.cli.run import add_scene_options


@click.group("train")
def train() -> None:
    """Fit a predictor to your own data.

    \b
    Example:
      tct train track --predictor cliper --seasons 1980:2010
    """


@train.command("track", cls=options.StrictCommand)
@click.option("--predictor", metavar="NAME", default="gan", help="gan, cliper or a plugin.")
@add_scene_options
@options.tracks
@options.storm
@options.seasons
@click.option(
    "--cropper", metavar="NAME", default="storm", help="Selects the training clips: storm or motion."
)
@click.option("--steps", type=int, metavar="N", help="Training steps.  [default: chosen by the predictor]")
@click.option("--device", default="auto", help="auto, cpu or cuda.")
@click.option(
    "--resume", is_flag=True, help="Continue from the checkpoint that an interrupted run left in --out."
)
@options.add_run_options
def train_track_command(**arguments: Any) -> None:
    """Train a predictor, and write weights for `tct run track --weights`.

    \b
    Examples:
      tct train track --predictor gan --imagery frames/ --tracks fixes.csv
      tct train track --predictor cliper --seasons 1980:2010 --out model
    """
    from tctoolkit.cli.console import print_paths, print_rows

    result = tctoolkit.train_track(**arguments)
    print_rows("Training metrics", ["metric", "value"], list(result.figures.items()))
    print_paths(result.paths)
