"""The one training loop: collect, update, move on."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..config import Config
from ..demos.recording import demonstrations_for
from ..demos.streams import DemoStreams
from ..errors import UserError
from ..experience import Minibatch, Sequences
from ..models.policy import Actor, Policy
from ..routine import Context, DemoOptions, Loss, Stage
from ..task import NO_LABEL, Task
from .collector import Collector
from .measures import Measures, diagnose
from .optimiser import Optimiser
from .ranks import Ranks
from .schedule import Schedule


class Trainer:
    """One rank's share of a run. Seed torch before making `policy`; `close` this afterwards."""

    def __init__(
        self,
        config: Config,
        task: Task[Any],
        policy: Policy,
        ranks: Ranks,
        validate: Callable[[Actor], float],
    ) -> None:
        self.config, self.task, self.policy, self.ranks = config, task, policy, ranks
        self.training = training = config.training
        if training.envs % ranks.count:
            raise UserError(f"--envs {training.envs} must be a multiple of the {ranks.count} ranks")
        self.envs = training.envs // ranks.count
        self.minibatches = min(training.minibatches, self.envs)
        routine = config.make_routine()
        self.stages = routine.stages
        self.schedule = Schedule(training, [stage.share for stage in self.stages])
        self.rng = np.random.default_rng([training.seed, ranks.index])
        self.tick = self.stages_over = self.online_labels = 0
        self.measures = Measures()
        _keep_freed_memory()

        self._optimisers: list[Optimiser] = []
        self._streams: list[DemoStreams] = []
        self.optimiser = self._make_optimiser(policy)
        if any(stage.demo_losses for stage in self.stages):
            self._demos = self._open_demos(policy.state_size)
        context = Context(
            config, task.spec, policy, self.envs * task.spec.agents, self.rng,
            self._make_optimiser, self._open_demos, validate, self._progress,
        )  # fmt: skip
        self.hooks = routine.hooks(context).to(ranks.device)
        self.collector = None
        if any(stage.losses for stage in self.stages):
            self.collector = Collector(task.open("train", self.envs), self.hooks)

    def advance(self) -> None:
        """Spend one rollout's worth of the budget."""
        self._end_finished_stages()
        stage = self.stages[self.stages_over]
        length = self.schedule.rollout_at(self.tick)
        epochs = self.training.epochs
        if stage.losses and stage.demo_losses:
            epochs = (epochs + 1) // 2
        if stage.losses and (data := self._collect(stage, length)):
            for count, part in enumerate(self._shuffled_parts(data, epochs), 1):
                self._update(part, stage.losses, "", count == epochs * self.minibatches)
        for count in range(epochs * self.minibatches if stage.demo_losses else 0):
            part = self._demos.read(length)
            self._demos.state = self._update(part, stage.demo_losses, "demo/", count == 0)
        self.tick += length
        self._end_finished_stages()

    def _collect(self, stage: Stage, length: int) -> Sequences | None:
        assert self.collector
        first, last = stage.forcing
        ticks = range(self.tick, self.tick + length)
        forcing = [first + (last - first) * self.schedule.through_stage(tick) for tick in ticks]
        rollout = self.collector.collect(forcing, stage.asks_expert)
        if finished := self.collector.finished:
            scores = {
                name: np.concatenate([part[name] for part in finished]) for name in finished[0]
            }
            self.measures.add_samples("train/", scores)
        if stage.asks_expert:
            missing = rollout.labels == NO_LABEL
            self.online_labels += missing.numel() - int(missing.sum())
            self.measures.add("", {"missing_labels": missing.float().mean()})
        return self.hooks.training_data(rollout)

    def _shuffled_parts(self, data: Sequences, epochs: int) -> Iterator[Sequences]:
        for _ in range(epochs):
            order = torch.from_numpy(self.rng.permutation(len(data.state))).to(self.ranks.device)
            yield from map(data.take, order.tensor_split(self.minibatches))

    def _update(
        self, data: Sequences, losses: Sequence[Loss], prefix: str, inspect: bool
    ) -> Tensor:
        """One gradient step. Returns the recurrent state after the sequences."""
        clip = self.training.clip
        if self.training.anneal_clip:
            clip *= 1 - self.schedule.through_stage(self.tick)
        outputs, state = self.policy(data.observations, data.state, data.starts)
        batch = Minibatch(data, self.policy, outputs, self.training, clip)
        terms = [
            (name, term if loss.weight == 1 else loss.weight * term)
            for loss in losses
            for name, term in loss.terms(batch).items()
        ]
        if wrong := [name for name, term in terms if not torch.is_tensor(term) or term.dim()]:
            raise UserError(f"the loss term {wrong[0]!r} must be a scalar tensor; take its mean")
        self.optimiser.minimise(torch.stack([term for _, term in terms]).sum())
        if inspect:
            self.measures.add(f"{prefix}loss/", dict(terms))
            self.measures.add(prefix, diagnose(batch))
        return state.detach()

    def _end_finished_stages(self) -> None:
        while self.stages_over < self.schedule.stage_at(self.tick):
            self.hooks.end_stage(self.stages_over)
            self.stages_over += 1

    def _progress(self) -> float:
        return self.tick / self.schedule.ticks

    def _rate(self) -> float:
        return self.training.lr * (1 - self._progress())

    def _make_optimiser(self, module: nn.Module) -> Optimiser:
        self._optimisers.append(
            Optimiser(module, self._rate, self.training.max_grad_norm, self.ranks)
        )
        return self._optimisers[-1]

    def _open_demos(self, state_size: int) -> DemoStreams:
        options = self.config.routine_options
        if not isinstance(options, DemoOptions):
            options = DemoOptions()
        demos = demonstrations_for(self.config, self.task, options.demos, options.demo_steps)
        streams = self.envs // self.minibatches
        self._streams.append(DemoStreams(demos, streams, state_size, self.policy, self.rng))
        return self._streams[-1]

    def count_labels(self) -> int:
        """Expert labels used by all ranks. A demonstration's step counts only once."""
        read = [stream.labels_read for stream in self._streams]
        online, offline = np.sum(self.ranks.gather((self.online_labels, max(read, default=0))), 0)
        recorded = self._streams[0].demos.labels if self._streams else 0
        return int(online + min(offline, recorded))

    def save(self) -> dict[str, Any]:
        on_gpu = self.ranks.device.type == "cuda"
        return {
            "counters": [self.tick, self.stages_over, self.online_labels],
            "policy": self.policy.state_dict(),
            "hooks": self.hooks.state_dict(),
            "parts": [part.save() for part in self._parts()],
            "rng": self.rng.bit_generator.state,
            "torch_rng": torch.get_rng_state(),
            "cuda_rng": torch.cuda.get_rng_state() if on_gpu else None,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.tick, self.stages_over, self.online_labels = saved["counters"]
        self.policy.load_state_dict(saved["policy"])
        self.hooks.load_state_dict(saved["hooks"])
        for part, state in zip(self._parts(), saved["parts"], strict=True):
            part.restore(state)
        self.rng.bit_generator.state = saved["rng"]
        torch.set_rng_state(saved["torch_rng"])
        if self.ranks.device.type == "cuda" and saved["cuda_rng"] is not None:
            torch.cuda.set_rng_state(saved["cuda_rng"])

    def _parts(self) -> list[Any]:
        return [self.measures, *self._optimisers, *self._streams, *filter(None, [self.collector])]

    def close(self) -> None:
        if self.collector:
            self.collector.batch.close()


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones and does not unmap them.

    Otherwise each update's buffers are faulted in again, which is a tenth of the time.
    """
    np.empty(31 * 2**20, np.uint8)
