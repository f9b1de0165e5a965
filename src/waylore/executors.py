"""Run many tasks in this process, in local processes, or on a Dask cluster."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

import cloudpickle
import loky

from waylore.errors import InputError, WayloreError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

ATTEMPTS = 3
_CONNECT_TIMEOUT_S = 10
_LOST = "A task took its worker down again and again, which usually means too little memory."


def available_cores() -> int:
    """Within the limits of a container, too."""
    return int(loky.cpu_count())


def run_tasks(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    workers: int = 1,
    scheduler: str | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Yield `(i, function(shared, tasks[i]))` as the tasks finish. Closing the generator stops the work."""
    if scheduler is not None and tasks:
        yield from _on_cluster(function, shared, tasks, scheduler)
    elif min(workers, len(tasks)) > 1:
        with Workers(shared, workers) as pool:
            futures = {pool.submit(function, task): index for index, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
    else:
        for index, task in enumerate(tasks):
            yield index, function(shared, task)


class Workers(Generic[Shared]):
    """Up to `count` processes. `shared` travels to each once. The task of a lost one is tried again.

    Each has a thread here that feeds it, because a common pool that loses one process drops the work of all.
    """

    def __init__(self, shared: Shared, count: int) -> None:
        self._shared = cloudpickle.dumps(shared)
        self._feeders, self._fed = ThreadPoolExecutor(count, "waylore-feeder"), threading.local()
        self._lifeline, self._hold = multiprocessing.Pipe(duplex=False)
        self._started: list[tuple[multiprocessing.Process, Connection]] = []
        self._starting = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, function: Callable[[Shared, Task], Result], task: Task) -> Future[Result]:
        """Start `function(shared, task)` as soon as a process is free."""
        return self._feeders.submit(self._run, cloudpickle.dumps((function, task)))

    def close(self) -> None:
        """End the processes, also in the middle of a task."""
        self._hold.close()
        self._feeders.shutdown(cancel_futures=True)
        for process, pipe in self._started:
            process.join()
            pipe.close()
        self._lifeline.close()

    def _run(self, call: bytes) -> Any:
        for _ in range(ATTEMPTS):
            if self._hold.closed:
                break
            try:
                if not hasattr(self._fed, "pipe"):
                    self._fed.pipe = self._start()
                    self._fed.pipe.send_bytes(self._shared)
                self._fed.pipe.send_bytes(call)
                result, error = self._fed.pipe.recv()
            except (EOFError, OSError):
                vars(self._fed).clear()
            else:
                if error is not None:
                    raise error
                return result
        raise WayloreError(f"{_LOST} Try fewer workers; what was finished is kept.")

    def _start(self) -> Connection:
        # A fork would inherit the locks of DuckDB's and HiGHS's threads. The standard library's spawn would
        # run the user's script again, unless that guards against it. loky does neither.
        with self._starting:
            near, far = multiprocessing.Pipe()
            with far:
                process = loky.backend.get_context("loky").Process(target=_work, args=(far, self._lifeline))
                process.start()
            self._started.append((process, near))
        return near


def _work(pipe: Connection, lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end as soon as it lets go of the lifeline, or dies."""

    def follow() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    with contextlib.suppress(EOFError, BrokenPipeError):
        packed = pipe.recv_bytes()
        shared = functools.cache(lambda: cloudpickle.loads(packed))  # So that a task reports its failure.
        while call := pipe.recv_bytes():
            try:
                function, task = cloudpickle.loads(call)
                answer = cloudpickle.dumps((function(shared(), task), None))
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                answer = cloudpickle.dumps((None, error))
            pipe.send_bytes(answer)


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
