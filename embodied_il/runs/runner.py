"""`run`: finds or makes a run's folder, and takes the run from where it stands to its end."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from ..config import Config, Settings, configure
from ..cores import usable_cores
from ..errors import RunBusyError, import_extra
from ..models.halves import second_core
from ..playing import require_episodes
from ..spec import Spec
from ..training.launch import rank_count
from ..training.ranks import choose_device, joined
from .identity import new_record, run_folder
from .progress import Progress
from .record import RECORD_FILE, RunRecord
from .session import Session


@dataclass(frozen=True)
class RunResult:
    folder: Path
    record: RunRecord
    trained: bool = True
    """False if the run was finished already."""


def run(
    config: Config | Settings,
    watch: Callable[[Progress], None] | None = None,
    should_stop: Callable[[], bool] | None = None,
) -> RunResult:
    """Train and evaluate; or resume; or, if the run is finished, just return it.

    Once `should_stop` is true, the run saves a checkpoint and raises `RunStoppedError`.
    """
    config = config if isinstance(config, Config) else configure(config)
    watch = watch or (lambda progress: None)
    device = choose_device(config.execution.device)
    if config.execution.tensorboard:
        import_extra("tensorboard", "tensorboard")
    watch(Progress("reading the task", 0, config.training.budget_steps))
    task = config.make_task()
    record = new_record(config, task)
    folder = run_folder(config.execution.out, record)
    if result := _finished(folder):
        return result
    require_episodes(task, "train")

    with ExitStack() as stack:
        ranks = stack.enter_context(joined(device))
        stack.enter_context(torch_threads(config.execution.threads, task.spec))
        stack.enter_context(torch.random.fork_rng(devices=[]))
        # Whatever refuses the settings does so here, before there is a folder.
        session = Session(config, task, record, folder, ranks, watch, stack)
        if ranks.leads:
            stack.enter_context(_claimed(folder))
        if result := ranks.gather(_finished(folder))[0]:
            return result
        return RunResult(folder, session.finish(should_stop or (lambda: False)))


@contextmanager
def torch_threads(threads: int | None, spec: Spec) -> Iterator[None]:
    """Without images the networks are small, and fastest on our kernels, which torch's threads
    would only disturb. Unless `threads` is set, the kernels may borrow a second core."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or (before if spec.has_images else 1))
    has_spare_core = threads is None and usable_cores() >= 2 * rank_count()
    try:
        with second_core() if has_spare_core else nullcontext():
            yield
    finally:
        torch.set_num_threads(before)


def _finished(folder: Path) -> RunResult | None:
    if not (folder / RECORD_FILE).exists():
        return None
    record = RunRecord.read(folder)
    return RunResult(folder, record, trained=False) if record.finished else None


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise RunBusyError(
            f"{folder}: another process is working on this run; wait for it"
        ) from error
    try:
        for left_by_a_kill in folder.rglob(".*.partial"):
            left_by_a_kill.unlink()
        yield
    finally:
        lock.release()
