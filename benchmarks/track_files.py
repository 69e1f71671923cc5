"""Time the reading of any track sources, such as a directory or an archive of ATCF decks.

python -m benchmarks.track_files decks jtwc_bwp_1945-2024.tar.xz
"""

import sys

import click

from benchmarks.measure import measure_process, print_results

_TIMING_PROGRAM = """
import sys, time
from tctoolkit import read_tracks
from tctoolkit.reading.sources import create_readers
create_readers(None)  # imports the reader plugins
start = time.process_time()
tracks = read_tracks(sys.argv[1])
print(len(tracks), len(tracks.time), time.process_time() - start)
"""


def measure_source(source: str) -> dict[str, object]:
    """Read `source` once in a new process, and time the read and the whole process."""
    measurement = measure_process(sys.executable, "-c", _TIMING_PROGRAM, source)
    storm_count, fix_count, read_s = measurement.stdout.split()
    return {
        "source": source,
        "storms": int(storm_count),
        "fixes": int(fix_count),
        "read, CPU s": float(read_s),
        "process, CPU s": measurement.cpu_s,
        "peak MB": measurement.peak_mb,
    }


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, required=True)
def main(sources: tuple[str, ...]) -> None:
    print_results("Reading", [measure_source(source) for source in sources])


if __name__ == "__main__":
    main()
