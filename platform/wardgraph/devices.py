"""Where PyTorch trains."""

import torch

from wardgraph_cypher.errors import InputError


def torch_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except RuntimeError, AssertionError, ImportError:
        raise InputError(f"PyTorch cannot use the device {name!r} on this machine.") from None
