"""Runs a call so that it can be interrupted, and passes its log on to `logging`."""

import atexit
import contextlib
import ctypes
import functools
import logging
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from typing import Callable, Optional, TypeVar

from ._native import call, decode

T = TypeVar("T")

# In the order of cuprobe_log_level, whose next value is "off".
_LOG_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING)
# Enough for cancelled reading to stop. A driver that hangs is left to its deadline.
_CANCEL_SECONDS = 0.5

_LogCallback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)


@functools.cache
def _logger() -> logging.Logger:
    logger = logging.getLogger("cuprobe")
    logger.addHandler(logging.NullHandler())  # Or Python would print warnings unasked.
    # An abandoned call must not log into an interpreter that is gone.
    atexit.register(call, "cuprobe_set_log_callback", None, None, 0)
    return logger


class _Log:
    """Carries lines from the library's threads to a thread that waits for them.

    That thread may hold a handler's lock, as when a formatter calls cuprobe, so no other may log.
    """

    def __init__(self) -> None:
        self._lines: deque[tuple[int, bytes]] = deque()
        self._callback = _LogCallback(self._add)
        self._lowest: Optional[int] = None
        self._emitting: set[int] = set()
        self._nested: set[int] = set()

    def _add(self, level: int, message: bytes, _: object) -> None:
        if not self._nested:
            self._lines.append((_LOG_LEVELS[level], message))

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """For one call. One that our own line caused is not logged, or there would be no end."""
        lowest = sum(not _logger().isEnabledFor(level) for level in _LOG_LEVELS)
        if lowest != self._lowest:
            call("cuprobe_set_log_callback", self._callback, None, lowest)
            self._lowest = lowest
        me = threading.get_ident()
        if me in self._emitting:
            self._nested.add(me)
        try:
            yield
        finally:
            self._nested.discard(me)

    def emit(self) -> None:
        me = threading.get_ident()
        if me in self._emitting:
            return
        self._emitting.add(me)
        try:
            for level, message in self._take():
                _logger().log(level, "%s", decode(message))
        finally:
            self._emitting.discard(me)

    def _take(self) -> Iterator[tuple[int, bytes]]:
        with contextlib.suppress(IndexError):  # Another thread may take the last one.
            while True:
                yield self._lines.popleft()


_log = _Log()


def run(work: Callable[[threading.Event], T]) -> T:
    """Runs `work` on another thread, and sets its event if the wait is interrupted.

    Python handles signals only between the main thread's bytecodes. If that thread were in the
    library, Ctrl-C would wait, and then be raised within a callback, where ctypes drops it.
    """
    cancelled = threading.Event()
    outcome: Future[T] = Future()

    def worker() -> None:
        try:
            outcome.set_result(work(cancelled))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=worker, name="cuprobe", daemon=True)
    # Not Thread.join(): before Python 3.13, an interrupt there marks a running thread as ended.
    try:
        with _log.listening():
            try:
                thread.start()
            except RuntimeError:  # A sandbox refuses threads, so Ctrl-C has to wait.
                worker()
            while not outcome.done():
                wait([outcome], 0.1)  # A signal that another thread receives does not end the wait.
                _log.emit()
    except BaseException:
        cancelled.set()
        wait([outcome], _CANCEL_SECONDS)
        raise
    finally:
        if outcome.done() and thread.is_alive():
            thread.join()  # So that the caller may fork with no thread of ours alive.
    _log.emit()
    return outcome.result()
