"""Reports in a real browser with no network."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tctoolkit.geo.box import Box
from tctoolkit.report.maps import create_map
from tctoolkit.report.page import ReportPage, create_figure

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
USER_TEXT = '東京 </script><a href="x">&amp;'
LAUNCH_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

pytestmark = pytest.mark.skipif(CHROMIUM_PATH is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    lat, lon = np.arange(24.0, 32), np.arange(-88.0, -78)
    chart = create_map(Box(-88, 24, -79, 31), USER_TEXT)
    chart.draw_field(lat, lon, np.add.outer(10 * (lat - 24), lon + 88), "wind, m/s")
    curve = create_figure()
    axes = curve.add_subplot(xscale="log", xlabel="Return period, years")
    axes.plot([10, 100, 1000], [31.5, 52.25, 66], label="catalogue")
    page = ReportPage("Title", "Summary")
    page.add_figures(chart.figure, curve, caption="Caption")
    path = tmp_path_factory.mktemp("report") / "report.html"
    page.write_html(path)
    return path


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=LAUNCH_ARGUMENTS)


@pytest.fixture
def tab(browser, report_path):
    tab = browser.new_page(offline=True)
    errors, requested_urls = [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requested_urls.append(request.url))
    tab.goto(report_path.as_uri())
    yield tab
    tab.close()
    assert errors == []
    assert [url for url in requested_urls if url.startswith("http")] == []


def open_plot(tab, index):
    chart = tab.locator(".chart").nth(index)
    chart.get_by_text("Zoom and read values").click()
    plot = chart.locator(".js-plotly-plot")
    expect(plot.locator(".nsewdrag")).to_be_visible(timeout=30_000)
    return plot


def move_pointer(tab, plot, x, y):
    x_px, y_px = plot.evaluate(
        """(plot, [x, y]) => {
            const { xaxis, yaxis } = plot._fullLayout, bounds = plot.getBoundingClientRect();
            return [bounds.left + xaxis._offset + xaxis.c2p(x), bounds.top + yaxis._offset + yaxis.c2p(y)];
        }""",
        [x, y],
    )
    tab.mouse.move(x_px, y_px, steps=3)


def test_map_shows_the_cell_value_under_the_pointer(tab):
    plot = open_plot(tab, 0)
    move_pointer(tab, plot, -82, 28)
    expect(plot.locator(".hovertext .nums")).to_have_text("46")


def test_map_zooms_to_a_dragged_box(tab):
    plot = open_plot(tab, 0)
    move_pointer(tab, plot, -83, 28)
    tab.mouse.down()
    move_pointer(tab, plot, -80, 25.7)
    tab.mouse.up()
    assert plot.evaluate("plot => plot.layout.xaxis.range") == pytest.approx([-83, -80], abs=0.3)


def test_curve_shows_the_point_under_the_pointer(tab):
    plot = open_plot(tab, 1)
    move_pointer(tab, plot, 100, 52.25)
    expect(plot.locator(".hovertext .nums")).to_have_text("(100, 52.25)")


def test_plot_shows_user_text_literally(tab):
    expect(open_plot(tab, 0).locator(".gtitle")).to_have_text(USER_TEXT)
