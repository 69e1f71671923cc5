import pytest

from tctoolkit import write_tracks
from tctoolkit.testing import check_plugin
from tests.storms import make_storm
from tests.unit.reading import samples

TEXTS = {
    "hurdat2": samples.HURDAT2,
    "ibtracs": samples.IBTRACS,
    "atcf": samples.B_DECK,
    "bom": samples.BOM,
    "storm": samples.STORM,
    "table": samples.TABLE,
    "forecast-table": "storm_id,model,init_time,lead_h,lat,lon\nA,CARQ,2001-09-13 12:00,0,22,-76\n",
}


@pytest.mark.parametrize("name", [*TEXTS, "cf", "bundled"])
def test_bundled_readers_pass_check_plugin(tmp_path, name):
    sample = tmp_path / "sample.nc"
    if name in TEXTS:
        sample.write_text(TEXTS[name])
    else:
        write_tracks(make_storm(20, -60), sample)
    check_plugin("track-source", name, sample=None if name == "bundled" else sample)
