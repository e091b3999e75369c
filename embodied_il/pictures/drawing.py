"""Draws a task's `Picture`: its plan with paths and agents, beside what an agent sees."""

import itertools
import math

import numpy as np
from PIL import Image, ImageDraw

from ..task import Picture

Colour = tuple[int, int, int]

PAPER: Colour = (255, 255, 255)
INK: Colour = (33, 37, 46)
GAP = 16

_RENDER_SIDE = 480
_VIEW_SIDE = 256
_OVERSAMPLING = 2  # Pillow draws hard edges, so shapes are drawn large and then shrunk.


class PlanDrawing:
    """A plan scaled to `side` pixels on its longer side.

    Points are (column, row) in the plan's own pixels. Widths are in pixels of the result.
    """

    def __init__(self, plan: np.ndarray, side: int) -> None:
        height, width, _ = plan.shape
        zoom = side / max(height, width)
        size = [max(round(length * zoom), 1) * _OVERSAMPLING for length in (width, height)]
        self._image = Image.fromarray(plan).resize((size[0], size[1]), Image.Resampling.BILINEAR)
        self._pen = ImageDraw.Draw(self._image, "RGBA")
        self._zoom = zoom
        self._marker = side / 45

    def place(self, points: np.ndarray) -> np.ndarray:
        """Where points of the plan lie in the result."""
        return points[..., :2] * self._zoom

    def path(self, points: np.ndarray, colours: Colour | np.ndarray, width: float) -> None:
        """Join `points` with round-ended strokes, in one colour or in one for each step."""
        ends = (self.place(points) * _OVERSAMPLING).tolist()
        fills = np.broadcast_to(colours, (len(points) - 1, 3)).tolist()
        reach = (width * _OVERSAMPLING - 1) / 2
        for stroke, fill in zip(itertools.pairwise(ends), map(tuple, fills), strict=True):
            self._pen.line([*stroke[0], *stroke[1]], fill, round(width * _OVERSAMPLING))
            for x, y in stroke:
                self._pen.ellipse([x - reach, y - reach, x + reach, y + reach], fill)

    def disc(self, point: np.ndarray, radius: float, colour: Colour) -> None:
        self.path(np.array([point, point]), colour, 2 * radius)

    def agents(self, picture: Picture) -> None:
        """A ring for each agent, so that a goal under it shows, with an arrowhead for a heading."""
        radius = max((picture.radius or 0) * self._zoom, self._marker) * _OVERSAMPLING
        for pose in picture.poses:
            centre = self.place(pose) * _OVERSAMPLING
            box = [*(centre - radius), *(centre + radius)]
            self._pen.ellipse(box, (*INK, 40), INK, width=2 * _OVERSAMPLING)
            if not math.isnan(pose[2]):
                angles = pose[2] + np.array([0, 2.4, math.pi, -2.4])
                reach = radius * np.array([0.8, 0.65, 0.2, 0.65])
                corners = centre + (reach * [np.cos(angles), -np.sin(angles)]).T
                self._pen.polygon(corners.ravel().tolist(), INK)

    def finish(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)


def fit_view(view: np.ndarray, width: int, height: int) -> Image.Image:
    """A view as large as fits. An enlarged one keeps the coarse pixels that the agent gets."""
    zoom = min(width / view.shape[1], height / view.shape[0])
    size = (max(round(view.shape[1] * zoom), 1), max(round(view.shape[0] * zoom), 1))
    method = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BOX
    return Image.fromarray(view).resize(size, method)


def render(picture: Picture) -> np.ndarray:
    """A frame for a video, uint8 [height, width, 3]. Its size is the same in every scene."""
    drawing = PlanDrawing(picture.plan, _RENDER_SIDE)
    drawing.agents(picture)
    panels = [(drawing.finish(), _RENDER_SIDE)]
    if picture.view is not None:
        panels.append((fit_view(picture.view, _VIEW_SIDE, _VIEW_SIDE), _VIEW_SIDE + 2 * GAP))
    frame = Image.new("RGB", (sum(width for _, width in panels), _RENDER_SIDE), PAPER)
    left = 0
    for panel, width in panels:
        frame.paste(panel, (left + (width - panel.width) // 2, (frame.height - panel.height) // 2))
        left += width
    return np.array(frame)
