"""A model's members side by side, one a core.

The libraries' own threads gain little on models this small, and they spin while they wait: two jobs that share
the cores each run thirty times as slowly.
"""

import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController

_worker = threading.local()


def cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T], at_once: int | None = None) -> list[R]:
    cancelled, torch = threading.Event(), sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1

    def prepare() -> None:
        _worker.cancelled = cancelled
        if torch:
            torch.set_num_threads(1)

    pool = ThreadPoolExecutor(at_once or cores(), initializer=prepare)
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            return list(pool.map(work, items))
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)
        if torch:
            torch.set_num_threads(threads)


def on_one_thread[R](work: Callable[[], R]) -> R:
    """Do one piece of work without the libraries' own threads."""
    [result] = side_by_side(lambda own: own(), [work])
    return result


def stop_if_cancelled() -> None:
    """Long work calls this, so that Ctrl-C or another member's failure ends it."""
    if _worker.cancelled.is_set():
        raise InterruptedError


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
