"""A linear layer, with its ReLU, that runs on our matrix kernel where that is faster."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..kernels import kernel
from .halves import apply_in_halves, in_halves
from .matmul import add_product, fits_tiles


def array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor's values, contiguous, for a kernel."""
    return np.ascontiguousarray(tensor.numpy(force=True))


def orthogonal(*shape: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(nn.init.orthogonal_(torch.empty(shape), gain))


class Dense(nn.Module):
    """[sample, inputs] to [sample, outputs], with orthogonal weights and zero biases."""

    def __init__(self, inputs: int, outputs: int, relu: bool = False) -> None:
        super().__init__()
        self.weight = orthogonal(inputs, outputs, gain=math.sqrt(2) if relu else 1.0)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.relu = relu
        self._fits_kernel = fits_tiles(outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        # Given several threads, torch's product is the better one.
        if not (self._fits_kernel and inputs.is_cpu and torch.get_num_threads() == 1):
            outputs = torch.addmm(self.bias, inputs, self.weight)
            return outputs.relu_() if self.relu else outputs
        if torch.is_grad_enabled():
            return _FusedDense.apply(inputs, self.weight, self.bias, self.relu)
        return _fused_forward(inputs, self.weight, self.bias, self.relu)


def _fused_forward(inputs: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
    outputs = torch.empty(inputs.shape[0], weight.shape[1])
    if inputs.shape[1:] != weight.shape[:1]:
        raise ValueError(f"a layer of {len(weight)} inputs was given {tuple(inputs.shape)}")
    apply_in_halves(_forward, array(inputs), (array(weight), array(bias), relu), outputs.numpy())
    return outputs


class _FusedDense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        outputs = _fused_forward(inputs, weight, bias, relu)
        context.save_for_backward(inputs, weight, outputs if relu else None)
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight, outputs = context.saved_tensors
        (gradient,) = gradients
        if outputs is not None:
            gradient = torch.ops.aten.threshold_backward(gradient, outputs, 0)
        weight_gradient = product(inputs.T, gradient)
        input_gradient = product(gradient, weight.T) if context.needs_input_grad[0] else None
        return input_gradient, weight_gradient, gradient.sum(0), None


def product(left: Tensor, right: Tensor) -> Tensor:
    """left @ right on the CPU, inside a backward pass."""
    # Grad mode is on when a loss differentiates the backward pass itself.
    if torch.is_grad_enabled() or not fits_tiles(right.shape[1]):
        return left @ right
    result = torch.zeros(left.shape[0], right.shape[1])
    target, source, other = result.numpy(), left.numpy(force=True), array(right.contiguous())
    in_halves(
        lambda first, last: add_product(target[first:last], source[first:last], other),
        len(target), target.size * len(other),
    )  # fmt: skip
    return result


@kernel
def _forward(
    inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray, relu: bool, outputs: np.ndarray
) -> None:
    samples, width = outputs.shape
    for sample in range(samples):
        for unit in range(width):
            outputs[sample, unit] = bias[unit]
    add_product(outputs, inputs, weight)
    for sample in range(samples if relu else 0):
        for unit in range(width):
            outputs[sample, unit] = max(outputs[sample, unit], np.float32(0))
