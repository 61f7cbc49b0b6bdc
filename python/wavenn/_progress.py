"""A user's function as the reporter of a long call."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ._native import Caller, CProgress

Progress = Callable[[str, float | None], object]


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Python would handle one as a callback begins, before anything could catch it."""
    caught: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def reporting_to(progress: Progress | None) -> Iterator[Caller]:
    """No exception can pass through C, so the first one is raised when the call is over."""
    if progress is None:
        yield Caller()
        return
    raised: list[BaseException] = []

    def tell(_: object, stage: bytes, done: float) -> None:
        try:
            if not raised:
                progress(stage.decode(), None if done < 0 else done)
        except BaseException as exception:
            raised.append(exception)

    with ExitStack() as stack:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and callable(signal.getsignal(signal.SIGINT)):
            stack.enter_context(interrupts_deferred())
        yield Caller(CProgress(tell))
    if raised:
        raise raised[0]
