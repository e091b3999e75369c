"""What makes a run the run it is, and where it lives."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import registry
from ..config import Config, Settings, choose, make_task, path_values, plain_values, task_inputs
from ..errors import UserError
from ..files import content_digest, digest, file_digest
from ..training.launch import rank_count
from .record import REFERENCE_FAMILY, RunRecord

if TYPE_CHECKING:
    from ..task import Task


def new_record(config: Config, task: "Task[Any]") -> RunRecord:
    """The record of a run that has not begun. It reads and checks the run's input files."""
    inputs = task_inputs(config.task, config.backend, task)
    inputs |= registry.routines.plugin_digest(config.routine)
    inputs |= registry.encoders.plugin_digest(config.model.encoder)
    for name, path in path_values(config.routine_options).items():
        if not Path(path).exists():
            raise UserError(f"{path}: no such file or folder for {name}")
        inputs[name] = content_digest(Path(path))
    if config.training.init_from:
        inputs["init_from"] = file_digest(trained_weights(config.training.init_from, "100%"))
    if Path(config.model.pretrained).is_file():
        inputs["pretrained"] = file_digest(Path(config.model.pretrained))
    if rank_count() > 1:
        inputs["ranks"] = str(rank_count())
    return RunRecord(
        run_id=digest(config.settings(), inputs),
        settings=config.settings(),
        task_options=list(plain_values(task.options)),
        inputs=inputs,
        paths=config.paths(),
        family=config.make_routine().family,
        headline=task.spec.headline,
    )


def reference_record(settings: Settings, policy: str, episodes: int) -> RunRecord:
    """Like `new_record`, for the test score of the expert or another untrained policy."""
    task, chosen = make_task(settings), choose(settings)
    names = {"task": chosen["task"], "backend": chosen["backend"], "routine": policy}
    options = plain_values(task.options)
    shaping = {**names, "seed": 0, **options, "test_episodes": episodes}
    inputs = task_inputs(chosen["task"], chosen["backend"], task)
    return RunRecord(
        run_id=digest(shaping, inputs),
        settings=shaping,
        task_options=list(options),
        inputs=inputs,
        paths=path_values(task.options),
        family=REFERENCE_FAMILY,
        headline=task.spec.headline,
    )


def transfer_record(trained: RunRecord, settings: Settings, episodes: int) -> RunRecord:
    """The record of a trained run's test score on the other episodes that `settings` give."""
    there = reference_record(settings, trained.settings["routine"], episodes)
    old_world = _world(trained)
    if _world(there) == old_world:
        raise UserError(
            "the run has this test score already; name other episodes, as with --dataset"
        )
    shaping, inputs = (
        {name: value for name, value in values.items() if name not in old_world}
        for values in (trained.settings, trained.inputs)
    )
    shaping |= there.settings | {"seed": trained.settings["seed"]}
    # Tables must not pool it with runs that were trained on the new episodes.
    inputs |= there.inputs | {"trained_on": digest(old_world)}
    kept = trained.model_dump(include={"family", "steps", "expert_labels", "training_seconds"})
    return there.model_copy(
        update=kept | {"run_id": digest(shaping, inputs), "settings": shaping, "inputs": inputs}
    )


def _world(record: RunRecord) -> dict[str, Any]:
    values = record.settings | record.inputs
    return {name: values[name] for name in values if name in record.world_names}


def choose_for_run(folder: Path, overrides: Settings) -> dict[str, Any]:
    """The task and backend of a run, or those that `overrides` name, with the task's plug-in."""
    record = RunRecord.read(folder)
    chosen = choose(record.settings, overrides)
    load_if_needed(record, registry.tasks, chosen["task"])
    if chosen["backend"] != registry.BUILTIN:
        load_if_needed(record, registry.backends, "{task}.{backend}".format(**chosen))
    return {key: chosen[key] for key in ("task", "backend")}


def load_if_needed(record: RunRecord, names: registry.Registry, name: str) -> None:
    """Load a run's plug-ins until one has added `name`."""
    for path in map(Path, record.paths.get("plugin", [])):
        if name not in names.names() and path.is_file():
            registry.load_plugin(path)
    if name not in names.names() and f"{names.kind}_plugin" in record.inputs:
        raise UserError(
            f"the run's plug-ins no longer give the {names.kind} {name!r};"
            " name the file that does with --plugin"
        )


def run_folder(out: Path, record: RunRecord) -> Path:
    """Runs that differ in anything get different folders."""
    task, routine = (re.sub(r"[^\w-]", "_", record.settings[key]) for key in ("task", "routine"))
    return out / task / routine / f"seed{record.settings['seed']}-{record.run_id}"


def weights_file(folder: Path, checkpoint: str) -> Path:
    return folder / f"weights-{checkpoint.removesuffix('%')}.pt"


def trained_weights(folder: Path, checkpoint: str) -> Path:
    """Like `weights_file`, for a run that must have got that far."""
    record, path = RunRecord.read(folder), weights_file(folder, checkpoint)
    if record.family == REFERENCE_FAMILY:
        raise UserError(f"{folder}: holds the score of an untrained policy; give a trained run")
    if checkpoint not in record.scores:
        raise UserError(f"{folder}: has no weights at {checkpoint}; rerun its command to finish it")
    if not path.exists():
        raise UserError(f"{path}: is missing; put it back, or train again with another --out")
    return path
