"""Command lines with fixed seeds, whose outputs are stored in `reference/GROUP/RUN/`.

After an intended change of results, regenerate one group (synth, hazard, gan or cliper) and review the diff:

    python -m tests.integration.reference_runs GROUP
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.integration.catalogue_statistics import STATISTICS_FILENAME, compute_statistics

INPUT_DIRECTORY = Path(__file__).parent
REFERENCE_DIRECTORY = INPUT_DIRECTORY / "reference"


@dataclass(frozen=True)
class ReferenceRun:
    """A `tct` command line, in which `{inputs}` is INPUT_DIRECTORY, and the outputs to compare."""

    group: str
    name: str
    command: str
    filenames: tuple[str, ...]

    @property
    def directory(self):
        return REFERENCE_DIRECTORY / self.group / self.name

    def build_arguments(self, output_directory):
        arguments = [word.format(inputs=INPUT_DIRECTORY) for word in shlex.split(self.command)]
        return [*arguments, "--seed", "1", "--no-report", "--out", str(output_directory)]


HAZARD_FILENAMES = ("return_periods.nc", "sites.csv")
FLORIDA_HAZARD = "hazard bundled --region florida --resolution 0.5 --sites {inputs}/florida_sites.csv"
# Fiji is in the southern hemisphere, and its grid crosses 180°.
FIJI_HAZARD = "hazard bundled --region fiji --resolution 0.5 --sites {inputs}/fiji_sites.csv --gust"
GAN = "run track --predictor gan --imagery simulated"
CLIPER = "run track --predictor cliper"

REFERENCE_RUNS = [
    # Training amplifies rounding differences between CPUs, and one more redraw shifts every later random
    # number. So this run compares every fix with training and redraws minimized, and the next compares the
    # default settings by their statistics.
    ReferenceRun(
        "synth",
        "florida",
        "synth --region florida --years 3 --seasons 2000:2024 --format csv "
        "--set autoencoder.steps=1 --set autoencoder.redraws=0 --set statistical.steps=1",
        ("catalogue.csv",),
    ),
    ReferenceRun("synth", "florida_defaults", "synth --region florida --years 1000", (STATISTICS_FILENAME,)),
    ReferenceRun("hazard", "holland_florida", f"{FLORIDA_HAZARD} --wind-model holland", HAZARD_FILENAMES),
    ReferenceRun("hazard", "h08_florida", f"{FLORIDA_HAZARD} --wind-model h08", HAZARD_FILENAMES),
    ReferenceRun("hazard", "holland_fiji", f"{FIJI_HAZARD} --wind-model holland", HAZARD_FILENAMES),
    ReferenceRun("hazard", "h08_fiji", f"{FIJI_HAZARD} --wind-model h08", HAZARD_FILENAMES),
    ReferenceRun(
        "gan", "forecast", f"{GAN} --tracks {{inputs}}/noisy_fixes.csv --lead 6", ("forecasts.csv",)
    ),
    ReferenceRun(
        "gan",
        "follow",
        f"{GAN} --reanalysis simulated --tracks {{inputs}}/landfall_fixes.csv --follow",
        ("extended.csv",),
    ),
    ReferenceRun(
        "cliper", "katrina", f"{CLIPER} --storm 2005236N23285 --at 2005-08-26 --lead 120", ("forecasts.csv",)
    ),
    ReferenceRun(
        "cliper",
        "winston_ensemble",
        f"{CLIPER} --storm 2016041S14170 --at 2016-02-19 --lead 48 --members 10 --set statistical.steps=1 "
        "--sites {inputs}/fiji_sites.csv",
        ("forecasts.csv", "members.csv", "sites.csv"),
    ),
]


def regenerate_outputs(run, executable):
    with tempfile.TemporaryDirectory() as output_directory:
        subprocess.run([executable, *run.build_arguments(output_directory)], check=True)
        run.directory.mkdir(parents=True, exist_ok=True)
        for filename in run.filenames:
            if filename == STATISTICS_FILENAME:
                statistics = compute_statistics(Path(output_directory, "catalogue.nc"))
                statistics.to_csv(run.directory / filename, float_format="%.5g")
            else:
                shutil.copyfile(Path(output_directory, filename), run.directory / filename)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Regenerate the reference outputs of one group.")
    parser.add_argument("group", choices=sorted({run.group for run in REFERENCE_RUNS}))
    parser.add_argument("--executable", default=Path(sys.executable).with_name("tct"), help="the tct to run")
    options = parser.parse_args()
    for run in REFERENCE_RUNS:
        if run.group == options.group:
            regenerate_outputs(run, options.executable)
