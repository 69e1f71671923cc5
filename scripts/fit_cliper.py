"""Fits cliper's shipped weights to the bundled tracks and to HURDAT2's Atlantic seasons of 1851-1979."""

import shutil
import tempfile

import click

from tctoolkit import Tracks, read_tracks, train_track
from tctoolkit_plugins.predictors.cliper import SHIPPED_WEIGHTS


@click.command(help=__doc__)
@click.argument("hurdat2_path")
def main(hurdat2_path: str) -> None:
    tracks = Tracks.concat([read_tracks("bundled"), read_tracks(hurdat2_path, seasons="1851:1979")])
    with tempfile.TemporaryDirectory() as output_directory:
        result = train_track("cliper", tracks=tracks, out=output_directory, report=False)
        shutil.copyfile(result.weights, SHIPPED_WEIGHTS)
    click.echo(result.figures)


if __name__ == "__main__":
    main()
