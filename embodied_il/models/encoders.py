"""Encoders for vectors and symbols."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from ..errors import UserError
from ..settings import Model
from ..spec import Sensor, Spec, Symbols, Vector
from .dense import Dense, orthogonal
from .encoder import Encoder, Observations
from .folding import fold
from .lookup import first_rows, lookup_sum


def stack(width: int, hidden_layers: int, inputs: int, outputs: int) -> nn.Sequential:
    """Hidden layers with ReLUs, then a linear one."""
    sizes = [inputs, *[width] * hidden_layers]
    hidden = (Dense(size, width, relu=True) for size in sizes[:-1])
    return nn.Sequential(*hidden, Dense(sizes[-1], outputs))


class _OneHotLayer(nn.Module):
    firsts: Tensor

    def __init__(self, sensor: Symbols, outputs: int) -> None:
        super().__init__()
        self.register_buffer("firsts", first_rows(sensor), persistent=False)
        scale = 0.25 / math.sqrt(math.prod(sensor.shape))
        self.table = nn.Parameter(scale * torch.randn(int(self.firsts[-1]), outputs))

    def forward(self, symbols: Tensor) -> Tensor:
        return lookup_sum(symbols, self.table, self.firsts)


class InputLayer(nn.Module):
    """One layer with a ReLU on all vectors, and on all symbols as if they were one-hot."""

    def __init__(self, sensors: Mapping[str, Sensor], outputs: int) -> None:
        super().__init__()
        self.vector_names = [name for name in sensors if isinstance(sensors[name], Vector)]
        symbols = {name: sensor for name, sensor in sensors.items() if isinstance(sensor, Symbols)}
        self.symbol_names = list(symbols)
        self.tables = nn.ModuleList(_OneHotLayer(sensor, outputs) for sensor in symbols.values())
        size = sum(math.prod(sensors[name].shape) for name in self.vector_names)
        self.dense = Dense(size, outputs, relu=not symbols) if size else None

    def forward(self, observations: Observations) -> Tensor:
        parts = []
        if self.dense:
            vectors = [_flat(observations[name]) for name in self.vector_names]
            parts.append(self.dense(torch.cat(vectors, 1) if len(vectors) > 1 else vectors[0]))
        if not self.symbol_names:
            return parts[0]
        for name, table in zip(self.symbol_names, self.tables, strict=True):
            parts.append(table(_flat(observations[name])))
        return sum(parts[1:], parts[0]).relu_()


class MlpEncoder(Encoder):
    def __init__(self, spec: Spec, model: Model, outputs: int) -> None:
        super().__init__(spec, model, outputs)
        if spec.has_images:
            raise UserError("the mlp encoder cannot read images; use --encoder conv")
        self.first = InputLayer(spec.observations, model.width)
        self.rest = stack(model.width, model.layers - 1, model.width, outputs)

    def forward(self, observations: Observations) -> Tensor:
        return self.rest(self.first(observations))


class EmbeddingEncoder(Encoder):
    """The paper's gridworld model: symbols are embedded, flattened and given to a linear layer.

    The two are multiplied out first, into a table with a row for each place and symbol.
    """

    firsts: Tensor

    def __init__(self, spec: Spec, model: Model, outputs: int) -> None:
        super().__init__(spec, model, outputs)
        (self.name, sensor), *others = spec.observations.items()
        if others or not isinstance(sensor, Symbols):
            raise UserError("the embedding encoder reads one Symbols sensor; use --encoder mlp")
        self.register_buffer("firsts", first_rows(sensor), persistent=False)
        self.embeddings = nn.ParameterList(
            torch.randn(count, model.embedding) for count in sensor.counts
        )
        self.weight = orthogonal(math.prod(sensor.shape) * model.embedding, outputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, observations: Observations) -> Tensor:
        return self.snapshot()(observations)

    def snapshot(self) -> Callable[[Observations], Tensor]:
        changes = [torch.cat([rows[:1], rows[1:] - rows[:1]]) for rows in self.embeddings]
        embedding = torch.block_diag(*changes)
        by_cell = self.weight.view(-1, embedding.shape[1], len(self.bias))
        table = fold(embedding, by_cell).flatten(0, 1)
        return lambda seen: lookup_sum(_flat(seen[self.name]), table, self.firsts).add_(self.bias)


def _flat(values: Tensor) -> Tensor:
    return values if values.dim() == 2 else values.reshape(len(values), -1)
