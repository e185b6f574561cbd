"""The processes that `torchrun` starts for one job. Without it, there is one."""

import os


def process_count() -> int:
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def process_rank() -> int:
    return int(os.environ["RANK"]) if process_count() > 1 else 0


def is_first_process() -> bool:
    """The one that stores and prints the result."""
    return process_rank() == 0
