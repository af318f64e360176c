"""Figures as images that a page can hold. They are images, not inline SVG, so nothing in them can run."""

import base64
import io
from typing import TYPE_CHECKING, NamedTuple

from compare.document.blocks import Picture
from compare.plots.style import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RASTER_DPI = 130  # For the few parts that are too many points to draw as vectors.
_WIDEST_FOR_A_PHONE = 4.4  # In inches. Shrunk to a screen of 390 px, its 9 pt text is still 10 px high.


class Image(NamedTuple):
    """One figure as data URIs: for a desktop or paper, and for a phone if that needs its own."""

    wide: str
    narrow: str | None = None


def render_figure(figure: "Figure", phone_columns: int = 1) -> Image:
    """Draw a figure for both widths.

    Parameters
    ----------
    figure
        It is left as it was.
    phone_columns
        The most panels that stay side by side on a phone.
    """
    from compare.plots.phone import fitted_to_phone

    with style():
        wide = _svg(figure)
        if figure.get_figwidth() <= _WIDEST_FOR_A_PHONE:
            return Image(wide)
        with fitted_to_phone(figure, phone_columns):
            return Image(wide, _svg(figure))


def render_picture(picture: Picture) -> Image:
    """Make a picture's figure, and draw it for both widths."""
    with style():
        return render_figure(picture.draw(), picture.phone_columns)


def _svg(figure: "Figure") -> str:
    from matplotlib.backends.backend_svg import FigureCanvasSVG

    # Laid out here, because savefig would draw everything twice to do it.
    engine, canvas, content = figure.get_layout_engine(), figure.canvas, io.BytesIO()
    try:
        FigureCanvasSVG(figure)
        if engine is not None:
            engine.execute(figure)
            if any(ax.get_subplotspec() is None for ax in figure.axes):
                engine.execute(figure)  # A colour bar's width follows its height, so it settles a pass later.
        figure.set_layout_engine(None)
        figure.savefig(content, format="svg", dpi=_RASTER_DPI, metadata={"Date": None, "Creator": None})
    finally:
        figure.set_layout_engine(engine)
        figure.set_canvas(canvas)
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"
