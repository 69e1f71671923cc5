import numpy as np
import pandas as pd

from tctoolkit.geo.box import Box
from tctoolkit.report.maps import create_map
from tctoolkit.report.page import ReportPage, render_figure
from tctoolkit.report.text import format_cell
from tests.storms import make_storm


def test_page_escapes_user_text(tmp_path):
    text = r"<script>$\bad$"
    page = ReportPage(text, text, [text])
    page.add_section(text, text)
    page.add_table(pd.DataFrame({text: [text]}), text)
    page.add_figures(create_map(Box(-88, 24, -79, 31), text).figure, caption=f'"{text}')
    page.write_html(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert text not in html
    assert html.count("&lt;script&gt;$") == 11
    assert 'src="data:image/png' in html


def test_map_draws_a_continuous_track_across_the_antimeridian():
    map_figure = create_map(Box(176, -20, 182, -15), "Fiji")
    map_figure.draw_tracks(make_storm(-19.5, [-177, -179, 179, 175]), color="red", linewidth=3)
    image = np.asarray(render_figure(map_figure.figure))
    for lon in (177, 180, 181.5):
        x, y = map_figure.axes.transData.transform((lon, -19.5)).astype(int)
        assert image[-y, x].tolist() == [255, 0, 0]


def test_format_cell_rounds_floats_and_marks_missing_values():
    values = [2005, 1234.56, 8.249, 0.07, 0.0, np.float32("nan"), None]
    assert list(map(format_cell, values)) == ["2005", "1235", "8.25", "0.0700", "0", "–", "–"]


def test_render_figure_draws_any_script_without_warnings(recwarn):
    render_figure(create_map(Box(-88, 24, -79, 31), "東京 กรุงเทพ مسقط").figure)
    assert not recwarn.list
