"""Results at fixed seeds equal the stored ones. `reference_runs.py` lists the runs and regenerates them."""

import pytest

from tests.integration.catalogue_statistics import STATISTICS_FILENAME, assert_statistics_close
from tests.integration.comparison import assert_files_close
from tests.integration.reference_runs import REFERENCE_RUNS

# About two storms of the catalogue, and a few cells of a map.
OUTLIER_SHARES = {"synth": 0.1, "hazard": 0.01}


@pytest.mark.parametrize("run", REFERENCE_RUNS, ids=lambda run: f"{run.group}-{run.name}")
def test_command_matches_reference_output(run, tct, tmp_path):
    result = tct(*run.build_arguments(tmp_path / "output"))

    assert result.status == 0, result.err
    outlier_share = OUTLIER_SHARES.get(run.group, 0)
    for filename in run.filenames:
        if filename == STATISTICS_FILENAME:
            assert_statistics_close(tmp_path / "output/catalogue.nc", run.directory / filename)
        else:
            assert_files_close(tmp_path / "output" / filename, run.directory / filename, outlier_share)
