import pytest

from tctoolkit import TctError, synth, write_tracks
from tests.unit.pipelines.hazard.catalogues import make_ranked_catalogue


@pytest.mark.parametrize(
    ("command", "is_reported"),
    [
        ("hazard catalogue.nc --no-report", False),
        ("convert catalogue.nc catalogue.csv", True),
    ],
)
def test_commands_report_settings_of_unused_plugins(tct, tmp_path, command, is_reported):
    write_tracks(make_ranked_catalogue(), tmp_path / "catalogue.nc")
    result = tct(*command.split(), "--set", "holland.land_factor=0.9", "--set", "table.wind_unit=kt")
    assert ("holland.land_factor" in result.err, "table.wind_unit" in result.err) == (is_reported, True)


def test_synth_rejects_a_format_without_an_output_directory():
    with pytest.raises(TctError, match="format='csv'"):
        synth("fiji", format="csv")
