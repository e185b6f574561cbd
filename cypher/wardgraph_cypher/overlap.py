"""Let two stages of a job run at once."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice


def one_ahead[T](items: Iterable[T]) -> Iterator[T]:
    """The same items, each made in another thread while the caller works on the one before."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(source, 1))
        while made := coming.result():
            coming = pool.submit(list, islice(source, 1))
            yield made[0]
