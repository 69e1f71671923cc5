"""A report as one self-contained HTML file that starts with a summary."""

import base64
import gzip
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import jinja2
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from tctoolkit.files import encode_json, name_write_errors
from tctoolkit.report.interactive import convert_to_plotly
from tctoolkit.report.text import format_cell
from tctoolkit.runtime.fonts import apply_fallback_fonts

if TYPE_CHECKING:
    import pandas as pd

_DOTS_PER_INCH = 150
_MAX_TABLE_ROWS = 200


def create_figure(width_in: float = 5.0, height_in: float = 3.6) -> Figure:
    """Create a figure, sized in inches. The default fills half a laptop screen and is legible on a phone."""
    return Figure((width_in, height_in), dpi=_DOTS_PER_INCH, layout="constrained")


def create_chart(axes: Axes | None = None) -> tuple[Figure, Axes]:
    """Return `axes` with their figure or, if they are None, a new figure with one set of axes."""
    axes = create_figure().subplots() if axes is None else axes
    return cast("Figure", axes.get_figure(root=True)), axes


def render_figure(figure: Figure) -> Image.Image:
    """Render `figure` as an RGB image."""
    canvas = FigureCanvasAgg(figure)
    apply_fallback_fonts(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")  # type: ignore[no-untyped-call]


@dataclass
class ReportPage:
    """A report under construction. All text is escaped, so none is interpreted as HTML.

    Attributes
    ----------
    title, summary : str
        The heading and the opening paragraph.
    caveats : iterable of str
        Warnings, which are highlighted below the summary.
    blocks : list of dict
        The content that the `add_` methods have appended.
    """

    title: str
    summary: str
    caveats: Iterable[str] = ()
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def add_section(self, heading: str, text: str = "") -> None:
        """Append `heading`, and the paragraph `text` unless it is empty."""
        self.blocks.append({"kind": "heading", "text": heading})
        if text:
            self.add_text(text)

    def add_text(self, text: str) -> None:
        """Append the paragraph `text`."""
        self.blocks.append({"kind": "text", "text": text})

    def add_table(self, frame: pd.DataFrame, caption: str = "") -> None:
        """Append the first 200 rows of `frame`, without its index, and `caption`."""
        if len(frame) > _MAX_TABLE_ROWS:
            caption += f" The first {_MAX_TABLE_ROWS} of {len(frame):,} rows."
        rows = [list(map(format_cell, row)) for row in frame.head(_MAX_TABLE_ROWS).itertuples(index=False)]
        is_numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        self.blocks.append(
            {"kind": "table", "header": list(frame), "numeric": is_numeric, "rows": rows, "text": caption}
        )

    def add_figures(self, *figures: Figure, caption: str) -> None:
        """Append `figures` with one `caption`: side by side in a wide window, and stacked in a narrow one.

        Maps and curves also get an interactive version, which a button displays.
        """
        images = [
            {"url": _encode_data_url(render_figure(figure), "png"), "plot": convert_to_plotly(figure)}
            for figure in figures
        ]
        self.blocks.append({"kind": "images", "images": images, "text": caption})

    def add_animation(self, frames: Iterable[Image.Image], caption: str, frame_ms: int = 250) -> None:
        """Append a looping animation that shows each of `frames` for `frame_ms` milliseconds."""
        first_frame, *other_frames = frames
        image = _encode_data_url(
            first_frame,
            "webp",
            save_all=True,
            append_images=other_frames,
            duration=frame_ms,
            loop=0,
            method=0,
        )
        self.blocks.append({"kind": "images", "images": [{"url": image}], "text": caption})

    def write_html(self, path: Path) -> None:
        """Write the report to `path`."""
        templates = jinja2.Environment(loader=jinja2.PackageLoader("tctoolkit.report", "."), autoescape=True)
        templates.policies["json.dumps_function"] = lambda content, **_: encode_json(content).decode()
        is_interactive = any(image.get("plot") for block in self.blocks for image in block.get("images", ()))
        html = templates.get_template("page.html").render(
            page=self,
            version=version("tctoolkit"),
            plotly_url=_encode_plotly_script() if is_interactive else "",
        )
        with name_write_errors(path):
            path.write_text(html, encoding="utf-8")


def _encode_data_url(image: Image.Image, format: str, **options: Any) -> str:
    encoded = io.BytesIO()
    image.save(encoded, format, **options)
    return f"data:image/{format};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _encode_plotly_script() -> str:
    """Return plotly.js as a gzip data URL, a third of its size. The page decompresses it on first use."""
    script = resources.files("plotly").joinpath("package_data", "plotly.min.js").read_bytes()
    compressed = gzip.compress(script, compresslevel=1, mtime=0)
    return f"data:application/gzip;base64,{base64.b64encode(compressed).decode()}"
