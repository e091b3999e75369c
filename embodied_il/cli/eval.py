"""Score a trained run, or the expert or another untrained policy."""

import argparse
from pathlib import Path
from typing import Any

from ..config import choose
from ..errors import UserError
from ..files import write_text
from ..runs.record import RunRecord
from ..scores import Scores
from ..settings import MOST_EPISODES
from .arguments import positive, print_json, stdout_kept_for_results
from .display import describe_scores, progress_display
from .policy_flags import parse_policy, policy_parser


def main(arguments: list[str]) -> None:
    with stdout_kept_for_results(arguments):
        parsed, settings, names = _parse(arguments)
        scores = _score(parsed, settings)
    if parsed.json:
        print_json({**names, "split": parsed.split, **scores.model_dump()})
    else:
        print("{policy} on {task} ({backend}):".format(**names), describe_scores(scores))


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any], dict[str, str]]:
    parser = policy_parser("eval", __doc__)
    add = parser.add_argument
    add(
        "--episodes",
        type=positive,
        help="By default the run's own, all of a --dataset, or 1,000.",
    )
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add("--csv", type=Path, metavar="FILE", help="Write a row for each episode.")
    add(
        "--out",
        type=Path,
        help="Score the test split, as a row for this folder's tables.",
    )
    add("--json", action="store_true", help="Print one JSON object.")
    parsed, settings = parse_policy(parser, arguments)
    if parsed.episodes and parsed.episodes > MOST_EPISODES:
        parser.error(f"--episodes is at most {MOST_EPISODES:,}")
    if parsed.out and (parsed.csv or (parsed.split, parsed.checkpoint) != ("test", "100%")):
        raise UserError("--out goes without --csv, --split and --checkpoint")
    own = RunRecord.read(parsed.run_dir).settings if parsed.run_dir else {"routine": parsed.policy}
    chosen = choose(own, settings)
    names = {"task": chosen["task"], "backend": chosen["backend"], "policy": chosen["routine"]}
    return parsed, settings, names


def _score(parsed: argparse.Namespace, settings: dict[str, Any]) -> Scores:
    from ..runs import assessment

    if parsed.out:
        episodes = parsed.episodes or assessment.DEFAULT_EPISODES
        if parsed.policy:
            record = assessment.record_reference(settings, parsed.policy, parsed.out, episodes)
        else:
            record = assessment.record_transfer(
                parsed.run_dir, settings, parsed.out, episodes, parsed.device
            )
        return record.scores["100%"]["test"]
    if parsed.csv and (parsed.csv.is_dir() or not parsed.csv.parent.is_dir()):
        raise UserError(f"{parsed.csv}: give --csv a file's name, in a folder that exists")
    with progress_display() as watch:
        if parsed.policy:
            found = assessment.assess_reference(
                settings, parsed.policy, parsed.split, parsed.episodes, watch
            )
        else:
            found = assessment.assess_run(
                parsed.run_dir, settings, parsed.split, parsed.episodes, parsed.checkpoint,
                parsed.device, watch,
            )  # fmt: skip
    if parsed.csv:
        write_text(parsed.csv, found.as_csv())
    return found.scores
