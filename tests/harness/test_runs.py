"""Run folders: identity, resuming, and failures that must lose nothing."""

import errno
import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import torch
from filelock import FileLock
from harness.support import DOORS, EXAMPLES, flags, only_run, same_weights, stop_after

from embodied_il import load_policy, run
from embodied_il.errors import RunBusyError, RunError, UserError
from embodied_il.runs import checkpoints


@pytest.fixture
def doors(tmp_path):
    return DOORS | {"out": tmp_path / "runs"}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run(DOORS | {"out": tmp_path_factory.mktemp("unbroken")})


def test_a_folder_holds_settings_versions_curves_episodes_and_weights(unbroken):
    record = json.loads((unbroken.folder / "run.json").read_text())
    assert (record["format"], record["steps"], record["settings"]["alpha"]) == (1, 320, 8)
    assert record["software"]["torch"] == torch.__version__
    assert record["software"]["revision"]
    curves = pd.read_csv(unbroken.folder / "curves.csv")
    terms = {f"loss/{name}" for name in ("auxiliary", "imitation", "policy", "entropy", "value")}
    assert {*terms, "entropy", "kl", "w", "agreement", "train/reward"} <= set(curves)
    assert curves.dropna(subset="val/reward").steps.tolist() == [32, 320]
    for checkpoint in (10, 100):
        episodes = pd.read_csv(unbroken.folder / f"episodes-{checkpoint}.csv")
        assert episodes.episode.tolist() == [0, 1, 2, 3]
        assert (
            episodes.reward.mean()
            == record["scores"][f"{checkpoint}%"]["test"]["metrics"]["reward"]
        )
        torch.load(unbroken.folder / f"weights-{checkpoint}.pt", weights_only=True)


def test_a_seed_gives_the_same_weights_however_often_the_run_saves_and_evaluates(unbroken, doors):
    busy = run(doors | {"val_points": 7, "test_episodes": 9, "checkpoint_seconds": 0})
    assert same_weights(busy.folder, unbroken.folder)
    assert not same_weights(run(doors | {"seed": 1}).folder, unbroken.folder)


@pytest.mark.parametrize(
    ("asked", "took", "interval"), [(None, 0.1, 10), (None, 2, 100), (None, 60, 600), (5, 2, 5)]
)
def test_slow_checkpoints_are_spaced_out_unless_the_interval_is_given(
    asked, took, interval, monkeypatch
):
    readings = [0]
    monkeypatch.setattr(checkpoints, "monotonic", lambda: readings[-1])
    timer = checkpoints.SaveTimer(asked)
    timer.time(lambda: readings.append(took))
    readings.append(took + interval - 0.01)
    assert not timer.due()
    readings.append(took + interval + 0.01)
    assert timer.due()


def test_a_finished_run_is_not_redone_and_a_changed_one_gets_its_own_folder(doors):
    first = run(doors)
    assert not run(doors | {"threads": 2, "lr": "0.0015"}).trained
    changed = [
        run(doors | change) for change in ({"lr": 1e-3}, {"alpha": 4}, {"wrong_labels": 0.1})
    ]
    assert len({first.folder, *(result.folder for result in changed)}) == 4


def test_editing_a_plugin_makes_new_runs_only_of_what_it_adds(doors, tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text((EXAMPLES / "routine.py").read_text())
    settings = [doors | {"plugin": plugin, "routine": name} for name in ("bc", "imitate-regrets")]
    before = [run(one).folder for one in settings]
    plugin.write_text(plugin.read_text().replace("< 0", "< 1"))
    assert [run(one).folder == old for one, old in zip(settings, before, strict=True)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_weights_and_curves(tmp_path, kill):
    settings = DOORS | {"routine": "dagger-then-advisor", "steps": 6400, "checkpoint_seconds": 0}
    out = tmp_path / "killed"
    command = [sys.executable, "-m", "embodied_il", "run", *flags(settings | {"out": out})]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not list(out.rglob("checkpoints/*.pt")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(kill)
    assert process.returncode == (130 if kill == signal.SIGINT else -kill)
    folders = [run(settings | {"out": place}).folder for place in (out, tmp_path / "whole")]
    assert same_weights(*folders)
    curves = [pd.read_csv(folder / "curves.csv").drop(columns="seconds") for folder in folders]
    pd.testing.assert_frame_equal(*curves)


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty"])
def test_a_damaged_newest_checkpoint_falls_back_and_says_so(unbroken, doors, caplog, damage):
    stop_after(5, doors | {"checkpoint_seconds": 0})
    older, newest = sorted(doors["out"].rglob("checkpoints/*.pt"))
    whole = newest.read_bytes()
    middle = len(whole) // 2
    flipped = (
        whole[:middle] + bytes(byte ^ 1 for byte in whole[middle:][:200]) + whole[middle + 200 :]
    )
    newest.write_bytes({"cut": whole[:middle], "flipped": flipped, "empty": b""}[damage])
    caplog.set_level("INFO", "embodied_il")
    assert same_weights(run(doors).folder, unbroken.folder)
    assert f"{newest} is damaged" in caplog.text
    assert f"resuming from step {int(older.stem)}" in caplog.text


def test_a_full_disk_keeps_the_checkpoints(unbroken, doors, monkeypatch):
    stop_after(3, doors)
    before = sorted(doors["out"].rglob("*"))

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill_the_disk():
        patch.setattr(os, "fsync", full)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left"):
        run(doors | {"checkpoint_seconds": 0}, should_stop=lambda: bool(fill_the_disk()))
    assert sorted(doors["out"].rglob("*")) == before
    assert same_weights(run(doors).folder, unbroken.folder)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(
    doors, tmp_path
):
    plugin = tmp_path / "blow.py"
    plugin.write_text(
        "from embodied_il import *\nfrom embodied_il import registry\n"
        "good = Stage([Loss(lambda b: {'x': b.entropy.mean()})], 0.5)\n"
        "bad = Stage([Loss(lambda b: {'x': b.entropy.mean() / 0})], 0.5)\n"
        "registry.routines.register('blow')(lambda: Routine([good, bad]))\n"
    )
    with pytest.raises(RunError, match="diverged"):
        run(doors | {"routine": "blow", "plugin": plugin, "checkpoint_seconds": 0})
    saved = torch.load(max(doors["out"].rglob("checkpoints/*.pt")), weights_only=True)
    assert saved["record"]["steps"] == 160
    assert all(weight.isfinite().all() for weight in saved["ranks"][0]["policy"].values())


def test_a_run_that_another_process_holds_is_refused(doors):
    stop_after(1, doors)
    with FileLock(only_run(doors["out"]) / ".lock"), pytest.raises(RunBusyError):
        run(doors)


def test_a_newer_format_is_refused_by_name(doors):
    path = run(doors).folder / "run.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    for attempt in (lambda: run(doors), lambda: load_policy(path.parent)):
        with pytest.raises(UserError, match=f"{path.parent}: run format 2 is newer"):
            attempt()


def test_init_from_starts_at_another_runs_weights(unbroken, doors):
    start = {"init_from": unbroken.folder, "seed": 5, "lr": 1e-30}
    torch.testing.assert_close(
        *(load_policy(done.folder).state_dict() for done in (run(doors | start), unbroken))
    )
    with pytest.raises(UserError, match="model differs"):
        run(doors | start | {"width": 32})
    with pytest.raises(UserError, match="its actions are"):
        run(doors | start | {"task": "lighthouse"})


def test_tensorboard_gets_the_curves(doors):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    result = run(doors | {"tensorboard": True})
    points = (
        events.EventAccumulator(str(result.folder / "tensorboard")).Reload().Scalars("val/reward")
    )
    assert [point.step for point in points] == [32, 320]
    assert points[-1].value == pytest.approx(result.record.scores["100%"]["val"].metrics["reward"])
