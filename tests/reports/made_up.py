"""Run folders with made-up scores, and `bench` called in this process."""

import csv
import io

from embodied_il.cli.main import main
from embodied_il.files import digest
from embodied_il.runs.record import REFERENCE_FAMILY, RunRecord
from embodied_il.scores import Scores

HOSTILE = "=1+1 <script>alert(1)</script> a|b *c* _d_ [e](f) \\input{g} 5% $h$ #&~^ α--z"


def add_run(
    out, routine="ppo", score=0.5, *, task="maze", seed=0, val=None, early=None, family=None,
    headline="reward", inputs=None, paths=None, tested=True, finished=True, **settings,
):  # fmt: skip
    def splits(test, val):
        scores = {"val": val, "test": test} if tested else {"val": val}
        return {
            split: Scores(episodes=10, metrics={headline: value, "length": 10 * value})
            for split, value in scores.items()
        }

    val = score if val is None else val
    early = score / 2 if early is None else early
    names = {"task": task, "backend": "builtin", "routine": routine, "seed": seed, "radius": 1}
    if family == REFERENCE_FAMILY:
        scores = {"100%": {"test": splits(score, val)["test"]}}
    else:
        names |= {"steps": 1000, "budget": "100%", "lr": 0.001}
        scores = {"10%": splits(early, early), "100%": splits(score, val)}
    inputs = {"task_version": "1", "episodes": "", **(inputs or {})}
    record = RunRecord(
        run_id=digest(names | settings, inputs), settings=names | settings, inputs=inputs,
        task_options=["radius"], family=family or f"like {routine}", headline=headline,
        paths=paths or {}, finished=finished, steps=1000, expert_labels=500, training_seconds=2.0,
        software={"revision": "abc123"}, scores=scores,
    )  # fmt: skip
    folder = out / "runs" / record.run_id
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(record.model_dump_json())
    points = [f"{10 * i},{5 * i},{val * i / 100 if i % 2 == 0 else ''}" for i in range(1, 101)]
    (folder / "curves.csv").write_text("\n".join([f"steps,expert_labels,val/{headline}", *points]))
    return folder


def add_seeds(out, routine, scores, **more):
    for seed, score in enumerate(scores):
        add_run(out, routine, score, seed=seed, **more)


def bench(capsys, *arguments):
    status = main(list(map(str, arguments)))
    printed = capsys.readouterr()
    assert status == 0, printed.err
    return printed.out


def refusal(capsys, *arguments):
    status = main(list(map(str, arguments)))
    printed = capsys.readouterr()
    assert (status, printed.out, printed.err.count("\n")) == (2, "", 1), printed
    return printed.err


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))
