"""An episode as a picture and as an animation."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ..files import replacing
from .drawing import INK, Colour, PlanDrawing, fit_view
from .sheet import COLUMN, LINE, PLAN_SIDE, Sheet, weight_colours
from .traces import Trace

EXPERT_PATH: Colour = (168, 178, 192)
PLAIN_PATH: Colour = (36, 72, 200)
_EXPERT_WIDTH, _AGENT_WIDTH = 12, 5
_CHART_HEIGHT = 34
_STILL_VIEWS, _LEAST_VIEW_HEIGHT = 3, 96
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 120, 1500


def draw_episode(title: str, trace: Trace, expert: Trace) -> Image.Image:
    """The whole path, with the agent's view at a few numbered moments."""
    *earlier, end = trace.pictures
    moments = sorted({earlier[len(earlier) * n // _STILL_VIEWS] for n in range(_STILL_VIEWS)})
    views = {step: view for step in moments if (view := trace.pictures[step].view) is not None}
    drawing = _draw_paths(trace, expert, end)
    for step in views:
        drawing.disc(trace.poses[step, 0], 10, INK)
    plan = drawing.finish()
    sheet = Sheet(title, _outcomes(trace, expert), plan)
    height = max(plan.height // _STILL_VIEWS - LINE - 4, _LEAST_VIEW_HEIGHT)
    for number, (step, view) in enumerate(views.items(), 1):
        sheet.badge(drawing.place(trace.poses[step, 0]), str(number))
        sheet.add_text(f"{number}: view at step {step}")
        sheet.add_image(fit_view(view, COLUMN, height), space=8)
    return _add_keys(sheet, trace, end)


def save_animation(path: Path, title: str, trace: Trace, expert: Trace) -> None:
    frames = [_draw_frame(title, trace, expert, step) for step in trace.pictures]
    # With one palette and no dithering, nothing flickers and only what changes is stored.
    samples = [np.asarray(frame)[::2, ::2] for frame in frames[:: -1 - len(frames) // 8]]
    palette = Image.fromarray(np.concatenate(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [_FRAME_MILLISECONDS] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _draw_frame(title: str, trace: Trace, expert: Trace, step: int) -> Image.Image:
    sheet = Sheet(title, _outcomes(trace, expert), _draw_paths(trace, expert, step).finish())
    if (view := trace.pictures[step].view) is not None:
        sheet.add_text("View from the agent", f"step {step}")
        sheet.add_image(fit_view(view, COLUMN, COLUMN))
    return _add_keys(sheet, trace, step)


def _draw_paths(trace: Trace, expert: Trace, step: int) -> PlanDrawing:
    """All of the expert's path, and the agents' up to `step`."""
    picture = trace.pictures[step]
    drawing = PlanDrawing(picture.plan, PLAN_SIDE)
    for path in expert.poses.swapaxes(0, 1):
        drawing.path(path, EXPERT_PATH, _EXPERT_WIDTH)
    for agent, path in enumerate(trace.poses[: step + 1].swapaxes(0, 1)):
        colours = (
            PLAIN_PATH if trace.weights is None else weight_colours(trace.weights[:step, agent])
        )
        drawing.path(path, colours, _AGENT_WIDTH)
    drawing.agents(picture)
    return drawing


def _add_keys(sheet: Sheet, trace: Trace, step: int) -> Image.Image:
    sheet.next_footer_block()
    sheet.add_key(EXPERT_PATH, _EXPERT_WIDTH, "The expert's path")
    if trace.weights is None:
        sheet.add_key(PLAIN_PATH, _AGENT_WIDTH, "The agent's path")
    else:
        sheet.next_footer_block()
        sheet.add_weight_scale("The agent's path, by w")
        sheet.next_footer_block()
        sheet.add_text("w at each step")
        sheet.add_image(_chart(trace.weights.mean(axis=1), step))
    return sheet.finish()


def _chart(weights: np.ndarray, step: int) -> Image.Image:
    """Bars up to `step`. They show w at turns on the spot, which the path hides."""
    chart = Image.new("RGB", (COLUMN, _CHART_HEIGHT), (243, 244, 247))
    pen = ImageDraw.Draw(chart)
    edges = np.linspace(0, COLUMN, len(weights) + 1).round()
    for at, weight in enumerate(weights[:step]):
        top = (1 - weight) * (_CHART_HEIGHT - 4)
        colour = tuple(weight_colours(weight).tolist())
        pen.rectangle([edges[at], top, max(edges[at + 1] - 1, edges[at]), _CHART_HEIGHT], colour)
    return chart


def _outcomes(trace: Trace, expert: Trace) -> str:
    shown = [name for name in trace.scores if name in ("success", "spl", "reward", "length")]
    return "      ".join(
        f"{who}: " + ", ".join(f"{name} {round(scores[name], 2):g}" for name in shown)
        for who, scores in (("Agent", trace.scores), ("Expert", expert.scores))
    )
