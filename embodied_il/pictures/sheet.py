"""The page around a plan: a title above it, views beside it and keys below it."""

import functools
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .drawing import GAP, INK, PAPER, Colour

PLAN_SIDE = 640
COLUMN = 240
LINE = 22
MUTED: Colour = (104, 112, 126)

_TOP = GAP + 2 * LINE + 10
_LARGEST = (1200, 900)
_WEIGHT_COLOURS = np.array([(240, 120, 20), (200, 60, 140), (36, 72, 200)])


def weight_colours(weights: np.ndarray) -> np.ndarray:
    """uint8 [..., 3]: orange at 0 and blue at 1, which colour-blind readers can tell apart."""
    stops = np.linspace(0, 1, len(_WEIGHT_COLOURS))
    channels = [np.interp(weights, stops, channel) for channel in _WEIGHT_COLOURS.T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


class Sheet:
    """Things are added from the top down: beside the plan, then in blocks of the footer."""

    def __init__(self, title: str, subtitle: str, plan: Image.Image) -> None:
        self._image = Image.new("RGB", _LARGEST, PAPER)
        self._pen = ImageDraw.Draw(self._image)
        self._pen.text((GAP, GAP), title, INK, _font(17, bold=True))
        self._pen.text((GAP, GAP + LINE + 2), subtitle, MUTED, _font(13))
        self._right = GAP + int(
            max(_font(17, bold=True).getlength(title), _font(13).getlength(subtitle))
        )
        self._left, self._row, self._bottom = GAP, _TOP, _TOP
        self.add_image(plan)
        self._left, self._row = plan.width + 2 * GAP, _TOP
        self._footer: int | None = None

    def next_footer_block(self) -> None:
        self._left = GAP if self._footer is None else self._left + COLUMN + 2 * GAP
        self._row = self._footer = self._footer or self._bottom + GAP

    def badge(self, place: np.ndarray, text: str) -> None:
        """Write on the plan, at a place in its drawn pixels."""
        centre = (GAP + float(place[0]), _TOP + float(place[1]))
        self._pen.text(centre, text, PAPER, _font(13, bold=True), anchor="mm")

    def add_text(self, text: str, right: str = "", colour: Colour = INK) -> None:
        self._pen.text((self._left, self._row), text, colour, _font(13))
        if right:
            self._pen.text((self._left + COLUMN, self._row), right, colour, _font(13), anchor="ra")
        self._take(COLUMN if right else int(_font(13).getlength(text)), LINE - 2)

    def add_image(self, image: Image.Image, space: int = 0) -> None:
        self._image.paste(image, (self._left, self._row))
        self._take(*image.size)
        self._row += space

    def add_key(self, colour: Colour, width: int, text: str) -> None:
        middle = self._row + 8
        self._pen.line([self._left, middle, self._left + 28, middle], colour, width)
        self._pen.text((self._left + 38, self._row), text, INK, _font(13))
        self._take(COLUMN, LINE)

    def add_weight_scale(self, heading: str) -> None:
        self.add_text(heading)
        scale = weight_colours(np.tile(np.linspace(0, 1, COLUMN), (12, 1)))
        self.add_image(Image.fromarray(scale), space=4)
        self.add_text("0: follows reward", "1: imitates", MUTED)

    def finish(self) -> Image.Image:
        return self._image.crop((0, 0, self._right + GAP, self._bottom + GAP))

    def _take(self, width: int, height: int) -> None:
        self._row += height
        self._right = min(max(self._right, self._left + width), _LARGEST[0] - GAP)
        self._bottom = max(self._bottom, self._row)


@functools.cache
def _font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)
