"""Draw an episode as a picture and an animation, and for ADVISOR runs a map of w."""

import argparse
from pathlib import Path
from typing import Any

from .arguments import positive
from .policy_flags import parse_policy, policy_parser

_MOST_MAP_EPISODES = 20_000


def main(arguments: list[str]) -> None:
    parsed, settings = _parse(arguments)
    from ..pictures.showing import Request, show_reference, show_run

    folder = parsed.out or (parsed.run_dir or Path()) / "pictures"
    request = Request(folder, parsed.split, parsed.episode)
    if parsed.policy:
        written = show_reference(settings, parsed.policy, request)
    else:
        written = show_run(
            parsed.run_dir, settings, parsed.checkpoint, parsed.map_episodes, request
        )
    for path in written:
        print(path)


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
    parser = policy_parser("show", __doc__)
    add = parser.add_argument
    add("--episode", type=int, default=0, help="Its number, as in the episodes' CSV files. [0]")
    add("--map-episodes", type=positive, default=300, help="Played for the map of w. [300]")
    add("--out", type=Path, help="The folder to write to. By default `pictures` in the run's.")
    parsed, settings = parse_policy(parser, arguments)
    if parsed.map_episodes > _MOST_MAP_EPISODES:
        parser.error(f"--map-episodes is at most {_MOST_MAP_EPISODES:,}")
    return parsed, settings
