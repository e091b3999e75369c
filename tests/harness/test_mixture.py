"""A mixture's chances are its members', each playing the whole episode by itself."""

import numpy as np
import pytest
import torch

from embodied_il.models.mixture import Mixture
from embodied_il.models.policy import Policy
from embodied_il.settings import Model
from embodied_il.spec import Spec, Vector


@pytest.mark.parametrize("core", ["gru", "lstm", "none"])
def test_members_keep_their_own_memory_while_rows_are_at_different_steps(core):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    spec = Spec(observations={"x": Vector((3,))}, actions=("a", "b", "c"), max_steps=20)
    members = [Policy(spec, Model(core=core, width=8)) for _ in range(4)]
    shares = np.array([[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0, 1, 0], [0, 0, 0.25, 0.75]])
    mixture = Mixture(members, torch.tensor(shares))
    state, memories, steps = None, [None] * 4, np.zeros(7, int)
    for _ in range(20):
        seen = {"x": rng.normal(size=(7, 3))}
        mixed, state = mixture.act(seen, state, steps == 0)
        played = (m.act(seen, own, steps == 0) for m, own in zip(members, memories, strict=True))
        chances, memories = zip(*played, strict=True)
        assert mixed == pytest.approx(
            np.einsum("rm,mra->ra", shares[steps.clip(max=3)], chances), abs=1e-6
        )
        steps = np.where(rng.random(7) < 0.25, 0, steps + 1)
