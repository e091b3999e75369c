import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from experiments.sweeping import (
    LONG,
    PLUGIN,
    SMALL,
    UPDATES_IN_A_RUN,
    is_alive,
    numbers,
    slow_sweep,
    start,
    updates,
    wait_until,
)
from reports.made_up import bench

from embodied_il import load_results
from embodied_il.cli.main import main


def test_a_sweep_runs_once_and_then_skips_runs_in_folders_and_in_results_files(tmp_path, capsys):
    out, results = tmp_path / "runs", tmp_path / "results"
    command = ["sweep", *SMALL, "--routines", "ppo", "bc", "--seeds", 0, "--jobs", 1, "--json"]

    def left(*flags):
        counts = json.loads(bench(capsys, *command, "--out", out, *flags))
        return counts["to_run"], counts["references"]

    assert left() == (2, 2)
    assert set(load_results(out).routine) == {"ppo", "bc", "expert", "random"}
    assert left() == (0, 0)
    bench(capsys, "table", out, "--export", results / "runs.csv")
    shutil.rmtree(out)
    assert left("--results", results) == left("--out", results) == (0, 0)
    assert not out.exists()
    assert left("--results", results, "--lr", 0.1, "--dry-run") == (2, 0)


def test_failed_and_crashed_runs_are_listed_and_the_rest_go_on(tmp_path, capsys):
    flags = ["--routines", "raises", "crashes", "ppo", "--seeds", "0", "--jobs", "1"]
    assert main(["sweep", *SMALL, *flags, "--plugin", str(PLUGIN), "--out", str(tmp_path)]) == 1
    assert capsys.readouterr().err.splitlines()[-3:] == [
        "failed: poisoned-doors raises seed=0: ZeroDivisionError: division by zero",
        "failed: poisoned-doors crashes seed=0: its process was ended by SIGKILL",
        "bench: 2 of 5 runs failed; the same command tries them again",
    ]
    assert set(load_results(tmp_path).routine) == {"ppo", "expert", "random"}


def test_two_sweeps_on_one_folder_share_the_work_and_both_wait_for_all_of_it(tmp_path, log):
    log.with_suffix(".slow").write_text("1")
    sweeps = [start(slow_sweep(tmp_path, "--tag", "a", "b", "--jobs", 1)) for _ in range(2)]
    wait_until(lambda: len(set(updates(log))) == 2)
    log.with_suffix(".slow").write_text("0")
    said = "".join(sweep.communicate(timeout=120)[1] for sweep in sweeps)
    assert [sweep.returncode for sweep in sweeps] == [0, 0]
    assert "another process is running it" in said and said.count("[2/2]") == 2
    assert len(updates(log)) == 2 * UPDATES_IN_A_RUN and len(set(updates(log))) == 2


def test_ctrl_c_and_a_kill_of_the_sweep_alone_leave_no_process_and_lose_no_step(tmp_path, log):
    log.with_suffix(".slow").write_text("0.2")
    for stop, number, status in ((os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)):
        before, sweep = len(updates(log)), start(slow_sweep(tmp_path))
        wait_until(lambda before=before: len(updates(log)) > before + 1)
        stop(sweep.pid, number)
        assert "Traceback" not in sweep.communicate(timeout=60)[1]
        assert sweep.returncode == status
        wait_until(lambda: not is_alive(updates(log)[-1][1]), 0 if status == 130 else 20)
    assert len(updates(log)) < UPDATES_IN_A_RUN
    log.with_suffix(".slow").write_text("0")
    subprocess.run(slow_sweep(tmp_path), check=True)
    assert len(updates(log)) == UPDATES_IN_A_RUN


@pytest.mark.parametrize("kills", [20 if LONG else 2])
def test_a_sweep_killed_at_random_moments_ends_with_the_same_numbers(tmp_path, log, kills):
    routines = ["dagger-then-advisor", "gail", "bc-demo-plus-ppo"] if LONG else ["slow"]
    flags = ["--routines", *routines, "--checkpoint-seconds", 0 if LONG else 0.05]
    flags += ["--seeds", 0, 1, 2, 3, "--steps", 6400, "--jobs", 2] if LONG else []
    began = time.monotonic()
    subprocess.run(slow_sweep(tmp_path / "unbroken", *flags), check=True)
    longest_delay = (time.monotonic() - began) / 40
    out, moments = tmp_path / "broken", random.Random(0)

    def last_write():
        return max((path.stat().st_mtime_ns for path in out.glob("*/*/*/run.json")), default=0)

    log.with_suffix(".slow").write_text("0.2")
    for _ in range(kills):
        before, sweep = last_write(), start(slow_sweep(out, *flags))
        wait_until(lambda before=before: last_write() > before)
        time.sleep(moments.uniform(0, longest_delay))
        os.killpg(sweep.pid, signal.SIGKILL)
        sweep.communicate()
        assert sweep.returncode == -signal.SIGKILL
    log.with_suffix(".slow").write_text("0")
    subprocess.run(slow_sweep(out, *flags), check=True)
    assert numbers(out) == numbers(tmp_path / "unbroken")


@pytest.mark.parametrize(("values", "runs"), [([], 1), (["false"], 1), (["true", "false"], 2)])
def test_a_switch_is_swept_like_any_option(tmp_path, capsys, values, runs):
    command = ["sweep", *SMALL, "--routines", "ppo", "--seeds", 0, "--dry-run", "--json"]
    found = json.loads(bench(capsys, *command, "--anneal-clip", *values, "--out", tmp_path))
    assert found["to_run"] == runs
