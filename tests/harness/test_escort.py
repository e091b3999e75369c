"""The parts of `escort` against values worked out by hand, and that the whole learns."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from embodied_il import Minibatch, Rollout, run
from embodied_il.settings import Training
from embodied_il_baselines.escort import Escort, EscortOptions, escort_terms


def one_step(actions, labels, **fields):
    zeros = torch.zeros(1, len(actions))
    rollout = Rollout(
        observations={}, state=None, starts=None, episode_steps=None, privileged=None,
        actions=torch.tensor([actions]), labels=torch.tensor([labels]), on_policy=zeros == 0,
        log_probs=zeros, values=zeros, returns=zeros, advantages=zeros,
    )  # fmt: skip
    return replace(rollout, **{name: torch.tensor([values]) for name, values in fields.items()})


def minibatch(labels):
    """The main head gives 0.1, 0.4 and 0.5, and the auxiliary head 0.5, 0.25 and 0.25."""
    outputs = torch.tensor([0.1, 0.4, 0.5, 0.5, 0.25, 0.25, 1.0]).log().repeat(1, len(labels), 1)
    rollout = one_step([0] * len(labels), labels)
    return Minibatch(
        rollout, SimpleNamespace(critic=None), outputs.requires_grad_(), Training(), 0.2
    )


def hooks(rows, progress, agents=1, **options):
    spec = SimpleNamespace(agents=agents, actions="abc")
    policy = torch.nn.Linear(1, 1)
    context = SimpleNamespace(rows=rows, spec=spec, policy=policy, progress=lambda: progress)
    return Escort(context, EscortOptions(**options))


@pytest.mark.parametrize(("spare", "chances"), [(True, (0.2, 0.8)), (False, (0.1, 0.4))])
def test_imitation_spares_an_action_that_is_never_a_label(spare, chances):
    batch = minibatch([0, 1, -1])
    term = escort_terms(batch, EscortOptions(power=1, spare_unused=spare))["imitation"]
    expected = -(0.5 * math.log(chances[0]) + 0.25 * math.log(chances[1])) / 3
    assert term.item() == pytest.approx(expected)
    (gradient,) = torch.autograd.grad(term, batch.outputs)
    assert (gradient[..., 2].abs().max() < 1e-7) == spare


def test_with_no_label_only_reward_teaches():
    terms = escort_terms(minibatch([-1, -1]), EscortOptions())
    assert terms["imitation"] == terms["auxiliary"] == 0
    assert terms["entropy"] < 0


def test_agreement_is_paid_and_neither_a_spared_action_nor_a_missing_label_is_charged():
    played = one_step(actions=[0, 0, 2, 1], labels=[0, 1, 1, -1])
    rewards = hooks(4, progress=0.25, agreement_reward=0.4).rewards(played, torch.ones(1, 4), None)
    assert rewards[0].tolist() == pytest.approx([1.3, 0.7, 1, 1])


@pytest.mark.parametrize(("progress", "escorted"), [(0, 4), (0.5, 3), (1, 2)])
def test_the_escorted_share_falls_by_half(progress, escorted):
    chances = hooks(8, progress).forcing(0.0, np.zeros(8))
    assert chances.tolist() == [0.5] * escorted + [0] * (8 - escorted)


def test_no_agent_of_an_escorted_environment_learns_from_reward():
    rollout = one_step([0] * 4, [0] * 4, advantages=[9.0, 9, 1, 3], returns=[5.0] * 4)
    data = hooks(4, progress=0, agents=2).training_data(rollout)
    assert data.on_policy[0].tolist() == [False, False, True, True]
    assert data.returns[0].tolist() == [0, 0, 5, 5]
    assert data.advantages[0, 2:].tolist() == pytest.approx([-1, 1], abs=1e-4)


@pytest.mark.parametrize(("averaging", "expected"), [(0, 6), (1, 3), (0.5, 23 / 6)])
def test_the_result_averages_the_weights(averaging, expected):
    """At 0.5 the n-th weights count n times: (1 + 2 · 2 + 3 · 6) / 6."""
    escort = hooks(1, progress=0, averaging=averaging)
    for weight in (1, 2, 6):
        torch.nn.init.constant_(escort.context.policy.weight, weight)
        escort.end_stage(0)
    assert escort.result().weight.item() == pytest.approx(expected)


def test_it_learns_to_use_a_switch_that_the_expert_never_touches(tmp_path):
    """Without the switch, the paper's routines score 0.04 at most."""
    settings = {"task": "lava-faulty-switch", "routine": "escort", "steps": 300_000}
    result = run(settings | {"out": tmp_path, "val_points": 0, "test_episodes": 200})
    assert result.record.scores["100%"]["test"].metrics["reward"] > 0.5
