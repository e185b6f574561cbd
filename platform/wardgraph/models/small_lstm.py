"""A small LSTM on a CPU, as one compiled loop that skips the padding. PyTorch's spends most of its time on overhead.

The parameters are an `nn.LSTM`'s, whose gates are in the order input, forget, candidate, output.
B windows, T steps, m units.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn import functional

from wardgraph.arrays import Floats32, Ints

MOST_UNITS = 32
_F = np.float32
# A tuple's length is part of its Numba type, so passing m as one compiles the loops for that size.
Units = tuple[int, ...]


def fused_states(lstm: nn.LSTM, series: Tensor, statics: Tensor, lengths: Tensor) -> Tensor:
    """B, T, m. The input at each step is `series` and then `statics`. States are zero before the last `lengths`."""
    weight_ih, weight_hh, bias_ih, bias_hh = lstm.parameters()
    of_series, of_statics = weight_ih.split([series.shape[2], statics.shape[1]], 1)
    constant = functional.linear(statics, of_statics, bias_ih + bias_hh)
    return _Recurrence.apply(functional.linear(series, of_series), constant, weight_hh, lengths)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, constant: Tensor, weight: Tensor, lengths: Tensor) -> Tensor:
        ctx.lengths, ctx.units, ctx.weight = lengths.numpy(), (0,) * weight.shape[1], weight.detach().numpy()
        arrays = (inputs.detach().numpy(), constant.detach().numpy(), ctx.weight.T.copy())
        states, ctx.gates, ctx.cells = _forward(*arrays, ctx.lengths, ctx.units)
        ctx.save_for_backward(result := torch.from_numpy(states))
        return result

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        found = _backward(slope.contiguous().numpy(), ctx.gates, ctx.cells, ctx.weight, ctx.lengths, ctx.units)
        of_inputs, of_constant, of_weight = torch.from_numpy(found[0]), torch.from_numpy(found[1]), None
        if ctx.needs_input_grad[2]:
            earlier = functional.pad(ctx.saved_tensors[0][:, :-1], (0, 0, 1, 0))
            of_weight = of_inputs.flatten(0, 1).T @ earlier.flatten(0, 1)
        return of_inputs, of_constant, of_weight, None


@njit(forceinline=True, fastmath=True, error_model="numpy")
def _sigmoid(x: np.float32) -> np.float32:
    """To about 1e-6, in arithmetic that the compiler can vectorise: a series for exp(-x / 32), squared five times."""
    z = min(max(x, _F(-17)), _F(17)) * _F(-1 / 32)
    tail = _F(1 / 24) + z * (_F(1 / 120) + z * (_F(1 / 720) + z * _F(1 / 5040)))
    power = _F(1) + z * (_F(1) + z * (_F(1 / 2) + z * (_F(1 / 6) + z * tail)))
    for _ in range(5):
        power *= power
    return _F(1) / (_F(1) + power)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forward(
    inputs: Floats32, constant: Floats32, weight: Floats32, lengths: Ints, units: Units
) -> tuple[Floats32, Floats32, Floats32]:
    """The states, and what the backward pass needs: each gate's sigmoid, and the cells beside their tanh.

    tanh(x) is 2 sigmoid(2x) - 1, so one loop serves all four gates. Each step is taken for every window before the
    next, which lets the processor overlap them.
    """
    (batch, steps, _), m = inputs.shape, len(units)
    states, cells = np.zeros((batch, steps, m), _F), np.zeros((batch, steps + 1, 2 * m), _F)
    gates, scale = np.empty((batch, steps, 4 * m), _F), np.ones(4 * m, _F)
    scale[2 * m : 3 * m] = 2
    hidden, cell = np.zeros((batch, m), _F), np.empty(m, _F)
    for t in range(steps):
        for b in range(batch):
            if t < steps - lengths[b]:
                continue
            for k in range(4 * m):
                total = inputs[b, t, k] + constant[b, k]
                for j in range(m):
                    total += hidden[b, j] * weight[j, k]
                gates[b, t, k] = _sigmoid(total * scale[k])
            for k in range(m):
                cell[k] = gates[b, t, m + k] * cells[b, t, k] + gates[b, t, k] * (
                    _F(2) * gates[b, t, 2 * m + k] - _F(1)
                )
            for k in range(m):
                squashed = _F(2) * _sigmoid(_F(2) * cell[k]) - _F(1)
                cells[b, t + 1, k], cells[b, t + 1, m + k] = cell[k], squashed
                states[b, t, k] = hidden[b, k] = gates[b, t, 3 * m + k] * squashed
    return states, gates, cells


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _backward(
    slope: Floats32, gates: Floats32, cells: Floats32, weight: Floats32, lengths: Ints, units: Units
) -> tuple[Floats32, Floats32]:
    """The slope of each step's gates before their sigmoid or tanh, and its sum over the steps."""
    (batch, steps, _), m = slope.shape, len(units)
    of_gates, summed = np.zeros((batch, steps, 4 * m), _F), np.zeros((batch, 4 * m), _F)
    of_hidden, of_cell, own = np.zeros((batch, m), _F), np.zeros((batch, m), _F), np.empty(4 * m, _F)
    across = np.ascontiguousarray(weight.T)
    for t in range(steps - 1, -1, -1):
        for b in range(batch):
            if t < steps - lengths[b]:
                continue
            for k in range(m):
                i, f, o = gates[b, t, k], gates[b, t, m + k], gates[b, t, 3 * m + k]
                g, squashed = _F(2) * gates[b, t, 2 * m + k] - _F(1), cells[b, t + 1, m + k]
                h = slope[b, t, k] + of_hidden[b, k]
                c = of_cell[b, k] + h * o * (_F(1) - squashed * squashed)
                own[k], own[m + k] = c * g * i * (_F(1) - i), c * cells[b, t, k] * f * (_F(1) - f)
                own[2 * m + k], own[3 * m + k] = c * i * (_F(1) - g * g), h * squashed * o * (_F(1) - o)
                of_cell[b, k] = c * f
            for k in range(4 * m):
                of_gates[b, t, k] = own[k]
                summed[b, k] += own[k]
            for j in range(m):
                total = _F(0)
                for k in range(4 * m):
                    total += own[k] * across[j, k]
                of_hidden[b, j] = total
    return of_gates, summed
