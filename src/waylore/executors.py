"""Run many tasks in this process, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from waylore.errors import InputError, WayloreError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

ATTEMPTS = 3
_CONNECT_TIMEOUT_S = 10
_LOST = "A run took its worker down again and again, which usually means too little memory."

_shared: Any = None


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    workers: int = 1,
    scheduler: str | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Yield `(i, function(shared, tasks[i]))` as the tasks finish. Closing the generator stops the work.

    `shared` travels to each worker once. The task of a lost worker is tried again.
    """
    if scheduler is not None and tasks:
        yield from _on_cluster(function, shared, tasks, scheduler)
    elif min(workers, len(tasks)) > 1:
        yield from _in_processes(function, shared, tasks, min(workers, len(tasks)))
    else:
        for index, task in enumerate(tasks):
            yield index, function(shared, task)


def start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end as soon as it lets go of the lifeline, or dies."""

    def follow() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _call(function: Callable[[Any, Any], Any], task: Any, *shared: Any) -> Any:
    global _shared
    if shared:
        (_shared,) = shared
    return function(_shared, task)


def _in_processes(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], workers: int
) -> Generator[tuple[int, Result], None, None]:
    # Each worker has a pool to itself, because a pool that loses one process drops the work of all.
    # They are spawned, because a fork would inherit the locks of DuckDB's and HiGHS's threads.
    context = multiprocessing.get_context("spawn")
    lifeline, hold = context.Pipe(duplex=False)
    waiting, losses = deque(range(len(tasks))), Counter[int]()
    running: dict[Future[Result], tuple[int, ProcessPoolExecutor]] = {}
    pools: list[ProcessPoolExecutor] = []

    def start_next(pool: ProcessPoolExecutor | None) -> None:
        index, baggage = waiting.popleft(), (shared,) if pool is None else ()
        if pool is None:
            pool = ProcessPoolExecutor(1, context, start_worker, (lifeline,))
            pools.append(pool)
        try:
            running[pool.submit(_call, function, tasks[index], *baggage)] = index, pool
        except BrokenProcessPool:  # It was lost between two tasks.
            waiting.appendleft(index)
            start_next(None)

    try:
        for _ in range(workers):
            start_next(None)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                is_lost = isinstance(future.exception(), BrokenProcessPool)
                if is_lost:
                    losses[index] += 1
                    if losses[index] == ATTEMPTS:
                        raise WayloreError(f"{_LOST} Try fewer workers; finished runs are kept.")
                    waiting.appendleft(index)
                if waiting:
                    start_next(None if is_lost else pool)
                if not is_lost:
                    yield index, future.result()
    finally:
        hold.close()
        for pool in pools:
            pool.shutdown(cancel_futures=True)
        lifeline.close()


def _unbox(box: "_Box") -> Any:
    return box.content


class _Box:
    """Hides a value from Dask, which would search lists, tuples and dataclasses for its own futures."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _call_boxed(function: Callable[[Any, Any], Any], shared: Any, task: _Box) -> Any:
    return function(shared, task.content)


def _on_cluster(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], scheduler: str
) -> Generator[tuple[int, Result], None, None]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. In waylore's folder, run: pip install '.[cluster]'"
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client:
        with warnings.catch_warnings():
            # A task, unlike scattered data, can be run again when the worker that held it is lost.
            warnings.filterwarnings("ignore", "Sending large graph")
            everywhere = client.submit(_unbox, _Box(shared), pure=False)
        futures = {
            client.submit(_call_boxed, function, everywhere, _Box(task), pure=False, priority=-index): index
            for index, task in enumerate(tasks)
        }
        for future in distributed.as_completed(list(futures), loop=client.loop):
            try:
                yield futures.pop(future), future.result()
            except distributed.KilledWorker:
                raise WayloreError(f"{_LOST} Give the workers more; finished runs are kept.") from None
            except (distributed.CancelledError, OSError) as error:
                raise WayloreError(
                    f"Lost the cluster ({error}). Run again; finished runs are kept."
                ) from None
            future.release()
