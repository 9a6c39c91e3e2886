"""Work on several cores, for libraries that release the GIL: Arrow, NumPy and SciPy."""

import collections
import concurrent.futures
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """Those that this process may use; in a sweep, a run's share."""
    if share := os.environ.get("VECGRAM_CORES"):
        return int(share)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def workers() -> int:
    """Threads for a stream of work. More would wait for the one that reads and writes it."""
    return min(4, cores())


def in_threads(function: Callable[[T], R], items: Iterable[T], count: int = 0) -> Iterator[R]:
    """An ordered parallel map that reads only a little ahead."""
    count = count or workers()
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        pending: collections.deque[concurrent.futures.Future[R]] = collections.deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
