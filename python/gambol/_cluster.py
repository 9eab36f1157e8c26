"""Running jobs on a Dask client, or here. Dask does the scheduling, and reruns the jobs of a worker that dies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from ._messages import Remark, collecting, report

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

#: Workers from a queue such as Slurm's arrive late, so work is cut for at least this many.
LEAST_WORKERS = 4


@contextmanager
def started(client: Client | None, jobs: Sequence[Callable[[], T]]) -> Iterator[Sequence[Callable[[], T]]]:
    """For each job, a function that waits for its result, or raises its error. Leaving cancels the rest."""
    if client is None:
        yield jobs
        return
    futures = [client.submit(_run, job, pure=False) for job in jobs]  # type: ignore[no-untyped-call]
    try:
        yield [partial(_finish, future.result) for future in futures]
    finally:
        client.cancel(futures)  # type: ignore[no-untyped-call]


def gather(client: Client, jobs: Sequence[Callable[[], T]]) -> list[T]:
    with started(client, jobs) as results:
        return [result() for result in results]


def shares(client: Client, count: int, each: int) -> int:
    """How many of `count` things go into one job, so that a worker gets about `each` jobs."""
    workers = max(len(client.nthreads()), LEAST_WORKERS)  # type: ignore[no-untyped-call]
    return max(-(-count // (workers * each)), 1)


def _run(job: Callable[[], T]) -> tuple[T, list[Remark]]:
    with collecting() as remarks:
        return job(), remarks


def _finish(wait: Callable[[], tuple[T, list[Remark]]]) -> T:
    result, remarks = wait()
    report(remarks)
    return result
