import numpy as np
import pytest

from tctoolkit import TctError, read_tracks, run_track
from tctoolkit.testing import check_plugin
from tests.storms import make_storm

TABLE = """storm_id,init,model,lead_h,lat,lon,wind_kt
SH012001,2001-02-01T00:00:00Z,CARQ,-6,-14.5,179.5,45
SH012001,2001-02-01T00:00:00Z,CARQ,0,-15,180.5,50
SH012001,2001-02-01T00:00:00Z,ofcl,12,-16,182.5,
"""


@pytest.mark.parametrize("text", [TABLE, "Decks\n" + TABLE.upper().replace(",", ";").replace(".", ",")])
def test_forecast_table_gives_fixes_revisions_and_forecasts(tmp_path, text):
    (path := tmp_path / "decks.csv").write_text(text)
    check_plugin("track-source", "forecast-table", sample=path)
    truth = make_storm([-15, -15.5, -16], [-179.5, -178.5, -177.5], start="2001-02-01")
    errors_km = run_track("linear", tracks=path, truth=truth, lead=12).leads.set_index("model").error_km
    assert errors_km[["linear", "OFCL"]].tolist() == pytest.approx([0, 0], abs=0.01)


def test_forecast_table_reads_output_of_run_track(tmp_path):
    options = {"tracks": make_storm(10 + np.arange(6) ** 1.2, -40), "lead": 12}
    run_track("kalman", **options, out=tmp_path, report=False)
    leads = run_track("stay", **options, forecasts=tmp_path / "forecasts.csv").leads.set_index("model")
    assert leads.error_km["KALMAN"] == pytest.approx(leads.error_km["kalman"], abs=0.02)
    with pytest.raises(TctError, match="pass it as forecasts"):
        read_tracks(tmp_path / "forecasts.csv")
