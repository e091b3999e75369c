"""Runs the main job from an installed copy, away from the checkout, and checks its defaults."""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import embodied_il

CHECKOUT = Path(__file__).resolve().parents[1]
TUNED = tomllib.loads((CHECKOUT / "tasks" / "tuned.toml").read_text("utf-8"))

assert not Path(embodied_il.__file__).is_relative_to(CHECKOUT), "this is the checkout's own code"

with tempfile.TemporaryDirectory() as elsewhere:
    bench = Path(sys.executable).with_name("bench")
    job = [bench, "run", "--task", "pointnav", "--routine", "advisor", "--steps", "20k", "--json"]
    folder = json.loads(subprocess.check_output(job, cwd=elsewhere))["run_dir"]
    record = json.loads(Path(elsewhere, folder, "run.json").read_bytes())
assert record["finished"]
assert TUNED["pointnav"]["advisor"].items() <= record["settings"].items()

for task, tables in TUNED.items():
    for routine, tuned in tables.items():
        settings = embodied_il.configure({"task": task, "routine": routine}).settings()
        assert tuned.items() <= settings.items(), f"{routine} on {task} lacks its tuned defaults"
