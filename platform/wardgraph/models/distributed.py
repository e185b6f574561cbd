"""One network trained by several processes under `torchrun`. But for dropout, the result is that of one process.

Every process draws the same batch and runs the network on its share of the rows. The outputs are gathered before the
loss, since some losses pair one patient with another.
"""

import atexit
import os
import socket
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, distributed, nn

from wardgraph.models.layers import Output
from wardgraph.models.samples import Samples
from wardgraph.processes import process_count, process_rank
from wardgraph_cypher.errors import OperationalError


def join(device: torch.device, samples: Samples) -> torch.device:
    """Meet the other processes, check that all read the same stays, and return this one's device."""
    if process_count() == 1:
        return device
    if device.type != "cpu":
        device = torch.device(device.type, int(os.environ["LOCAL_RANK"]))
    if not distributed.is_initialized():
        if int(os.environ["LOCAL_WORLD_SIZE"]) == process_count():
            # These links have no credential, so on one machine they stay on loopback.
            for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
                os.environ.setdefault(name, socket.if_indextoname(1))
        distributed.init_process_group(distributed.get_default_backend_for_device(device))
        atexit.register(distributed.destroy_process_group)
    mark = zlib.crc32(samples.labels.tobytes(), samples.windows.checksum())
    extremes = torch.tensor([mark, -mark], device=device)
    distributed.all_reduce(extremes, distributed.ReduceOp.MAX)
    if extremes.sum():
        raise OperationalError("The processes read different stays. Train when nothing is being loaded.")
    return device


def shared(network: nn.Module, learns: bool = True) -> Callable[..., Output]:
    """The network's forward pass, divided among the processes."""
    if process_count() == 1:
        return network
    parallel = nn.parallel.DistributedDataParallel(network, find_unused_parameters=True) if learns else network
    return partial(_forward, parallel)


def _forward(network: nn.Module, *inputs: Tensor) -> Output:
    own = slice(process_rank(), None, process_count())
    # A process with no row of its own must still take part in the step.
    rows = own if len(inputs[0][own]) else slice(1)
    output = network(*(tensor[rows] for tensor in inputs))
    parts = {name: part for name, part in vars(output).items() if part is not None and name not in output.unbatched}
    return replace(output, **{name: _gathered(part, own, len(inputs[0])) for name, part in parts.items()})


def _gathered(part: Tensor, own: slice, rows: int) -> Tensor:
    whole = part.new_zeros(rows, *part.shape[1:])
    part = part[: len(whole[own])]
    whole[own] = part.detach()
    distributed.all_reduce(whole)
    # This adds zero. Each row's gradient is one process's alone, and DistributedDataParallel takes the mean of all.
    whole[own] += process_count() * (part - part.detach())
    return whole
