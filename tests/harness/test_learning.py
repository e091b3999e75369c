"""That the routines learn what theory and the paper say. results/ has the full-size runs."""

import numpy as np
import pytest
import torch
from harness.support import EXAMPLES

from embodied_il import Batch, Spec, Symbols, Task, load_policy, registry, run
from embodied_il.experience import Sequences
from embodied_il.models.policy import Heads
from embodied_il_baselines.aggregation import Reservoir
from embodied_il_baselines.mixtures import block_starts


def final_test(out, **settings):
    result = run({"out": out, "val_points": 0, "val_episodes": 20, **settings})
    return result.record.scores["100%"]["test"].metrics


@pytest.mark.parametrize(
    ("routine", "low", "high"), [("advisor", 0.95, 1), ("bc", -0.85, -0.5), ("ppo", -0.1, 0.1)]
)
def test_poisoned_doors_matches_the_paper(tmp_path, routine, low, high):
    assert low <= final_test(tmp_path, task="poisoned-doors", routine=routine)["reward"] <= high


def test_advisor_finds_the_lighthouse_where_imitation_wanders(tmp_path):
    advisor, bc = (
        final_test(tmp_path, task="lighthouse", routine=name) for name in ("advisor", "bc")
    )
    assert advisor["length"] <= 100
    assert bc["length"] >= 200


@pytest.mark.parametrize(
    "routine", ["dagger-aggregate", "smile", "forward-training", "bc-demo", "gail"]
)
def test_it_learns_a_task_without_an_imitation_gap(tmp_path, routine):
    """Random actions succeed in 0.3 of the corridor's episodes, and a memoryless policy in 0.5."""
    settings = {"plugin": EXAMPLES / "task.py", "task": "corridor", "routine": routine}
    # The discriminator first learns that the expert never turns; the policy must keep exploring.
    gail = {
        "discriminator_width": 64,
        "discriminator_epochs": 5,
        "warm_up_epochs": 10,
        "entropy_weight": 0.2,
    }
    extra = gail if routine == "gail" else {}
    assert final_test(tmp_path, **settings, **extra)["success"] > 0.9


class AliasedBatch(Batch):
    """Five states look alike, and the expert takes action 0 in four of them. Five more look alike
    in another way, and there it always takes action 1."""

    def start(self, slots):
        self.observations["look"][slots, 0, 0] = self.keys[slots] % 10 >= 5

    def advance(self, slots, actions):
        self.terminated[slots] = True

    def advise(self, slots):
        self.labels[slots, 0] = self.keys[slots] % 10 >= 4


class Aliased(Task):
    spec = Spec({"look": Symbols((1,), (2,))}, ("a", "b"), 1)

    def open(self, split, size):
        return AliasedBatch(self, split, size)


def test_an_imitator_averages_the_expert_over_lookalikes_and_w_is_low_there(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.tasks._registered, "aliased", Aliased)
    heads = {}
    for routine in ("bc", "advisor"):
        folder = run(
            {"task": "aliased", "routine": routine, "steps": 150_000, "out": tmp_path}
        ).folder
        policy, looks = load_policy(folder), torch.tensor([[[0], [1]]], dtype=torch.uint8)
        outputs, _ = policy(
            {"look": looks}, policy.blank_state(2), torch.ones(1, 2, dtype=torch.bool)
        )
        heads[routine] = Heads.of(outputs[0].detach())
    np.testing.assert_allclose(heads["bc"].logits.softmax(-1), [[0.8, 0.2], [0, 1]], atol=0.02)
    w = heads["advisor"].auxiliary_logits.softmax(-1) ** 8
    assert w[0].max() < 0.25
    assert w[1, 1] > 0.95


def test_smiles_result_drops_the_expert_and_renormalises(tmp_path):
    settings = {"task": "poisoned-doors", "routine": "smile", "rounds": 3, "steps": 600}
    chances = load_policy(run(settings | {"out": tmp_path}).folder).chances
    assert chances[0].tolist() == pytest.approx(np.array([0.1, 0.09, 0.081]) / (1 - 0.9**3))


def test_forward_training_has_a_classifier_a_step_where_it_can():
    assert block_starts(25, 25) == list(range(25))
    assert block_starts(3, 25) == [0, 1, 2]
    assert block_starts(1000, 3) == [0, 10, 100]


def test_the_aggregated_dataset_is_bounded_and_keeps_all_rounds_evenly():
    dataset = Reservoir(length=2, megabytes=0.026, rng=np.random.default_rng(0))
    for label in range(4):
        labels = torch.full((2, 5000), label)
        dataset.add(
            Sequences({"x": labels.float()}, torch.zeros(5000, 0), labels < 0, labels, labels)
        )
    assert len(dataset) == 1000
    shares = dataset.sample(10_000, "cpu").labels[0].bincount() / 10_000
    assert shares.tolist() == pytest.approx([0.25] * 4, abs=0.05)
