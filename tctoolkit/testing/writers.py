"""Checks for track writers and footprint writers."""

from dataclasses import replace

from tctoolkit.api.convert import write_tracks
from tctoolkit.api.hazard import hazard
from tctoolkit.testing.harness import PluginUnderTest, create_sample_tracks
from tctoolkit.tracks import Tracks


def check_writer(test: PluginUnderTest) -> None:
    """Check that the writer accepts an empty catalogue, and that every chunk affects its output."""
    catalogue = replace(create_sample_tracks().with_storms(year=[2, 5]), years=10)

    def write_to_bytes(file_stem: str, chunks: list[Tracks]) -> bytes:
        output_path = test.temporary_directory / f"{file_stem}{test.plugin.suffix}"
        write_tracks(chunks, output_path, format=test.name, settings=test.settings)
        paths = sorted([output_path, *output_path.rglob("*")])
        return b"".join(path.read_bytes() for path in paths if path.is_file())

    north, south = catalogue.iterate_batches(1)
    write_to_bytes("empty", [catalogue.select([])])
    single_chunk_outputs = write_to_bytes("north", [north]), write_to_bytes("south", [south])
    test.check_rule(write_to_bytes("both", [north, south]) not in single_chunk_outputs, "write every chunk")


def check_footprint_writer(test: PluginUnderTest) -> None:
    """Check that a hazard run with the writer leaves a non-empty file in the writer's directory."""
    hazard(
        create_sample_tracks(),
        region="-90,24,-88,26",
        years=20,
        format=test.name,
        out=test.temporary_directory,
        report=False,
        settings=test.settings,
    )
    paths = (test.temporary_directory / test.name).rglob("*")
    test.check_rule(any(path.stat().st_size for path in paths), "write its files into the given directory")
