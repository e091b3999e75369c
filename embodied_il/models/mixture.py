"""A policy that draws one of several policies at each step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .encoder import Observations
from .policy import Act, Actor, Heads, Policy


class Mixture(Actor):
    """`chances` [episode step, member] says how likely each member is. Its last row holds on.

    Each member keeps a memory of its own from the start of the episode. The state is those
    memories, followed by the step number.
    """

    chances: Tensor

    def __init__(self, members: Sequence[Policy], chances: Tensor) -> None:
        super().__init__()
        self.members = list(members)
        self.registered = nn.ModuleList(members)
        self.register_buffer("chances", chances.float().to(members[0].device))
        self.state_size = len(members) * members[0].state_size + 1

    def perceive(self, observations: Observations) -> Observations:
        return self.members[0].perceive(observations)

    def snapshot(self) -> Act:
        size = self.members[0].state_size
        still_needed = self.chances.flip(0).cumsum(0).flip(0) > 0
        in_use = {
            index: member.snapshot()
            for index, member in enumerate(self.members)
            if still_needed[0, index]
        }

        def act(seen: Observations, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
            # A member is needed up to some step: so, in this order, by the first few rows.
            step, order = state[:, -1].masked_fill(starts, 0).long().sort()
            seen = {name: values.index_select(0, order) for name, values in seen.items()}
            state, starts, shares = state.index_select(0, order), starts[order], self.chances[step]
            state[:, -1] = (step + 1).clamp(max=len(self.chances) - 1)
            terms = []
            for index, rows in enumerate(still_needed[step].sum(0).tolist()):
                if rows:
                    part = {name: values[:rows] for name, values in seen.items()}
                    memory = state[:rows, index * size : (index + 1) * size]
                    outputs, memory[:] = in_use[index](part, memory, starts[:rows])
                    terms.append(shares[:rows, index, None] * Heads.of(outputs).logits.softmax(-1))
            mixed = nn.utils.rnn.pad_sequence(terms, batch_first=True).sum(0).log()
            outputs = torch.cat([mixed, mixed, torch.zeros_like(mixed[:, :1])], 1)
            back = order.argsort()
            return outputs.index_select(0, back), state.index_select(0, back)

        return act
