"""A drawing as SVG, which can stand alone or in a page."""

from functools import cache
from html import escape
from itertools import pairwise

from mapbench.reporting.charts.marks import INK, MUTED, Drawing, Mark, Markers, Shape, Stroke
from mapbench.reporting.text_tables import printable


def svg(drawing: Drawing, description: str = "") -> str:
    """Each series' marks have the class `series sN`, so that a page can pick one out."""
    width, height = drawing.width, drawing.height
    role = (
        f'role="img" aria-label="{escape(printable(description))}"' if description else 'aria-hidden="true"'
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" {role} font-family="Helvetica,Arial,sans-serif" font-size="12" fill="{MUTED}" '
        f'stroke-linejoin="round">{"".join(map(_element, drawing.marks))}</svg>'
    )


def _element(mark: Mark) -> str:
    if isinstance(mark, Stroke):
        points = " ".join(f"{number:g}" for number in mark.points.round(1).ravel().tolist())
        looks = f' stroke-width="{mark.width:g}"' * (mark.width != 1)
        looks += f' stroke-dasharray="{" ".join(map(str, mark.dash))}"' * bool(mark.dash)
        looks += f' class="series s{mark.series}"' * (mark.series is not None)
        return f'<path d="M{points}" fill="none" stroke="{mark.colour}"{looks}/>'
    if isinstance(mark, Markers):
        style = mark.style
        path = "".join(f"M{x:.1f} {y:.1f}{_outline(style.shape)}" for x, y in mark.points.tolist())
        return f'<path d="{path}" fill="{style.colour}" class="series s{style.series}"/>'
    looks = f' text-anchor="{mark.anchor}"' * (mark.anchor != "start")
    looks += f' font-size="{mark.size}" font-weight="bold" fill="{INK}"' * mark.heading
    return f'<text x="{mark.x:.0f}" y="{mark.y:.0f}"{looks}>{escape(mark.text)}</text>'


@cache
def _outline(shape: Shape) -> str:
    moves = (f"{x - last_x:.1f} {y - last_y:.1f}" for (last_x, last_y), (x, y) in pairwise(((0, 0), *shape)))
    return f"m{' '.join(moves)}z"
