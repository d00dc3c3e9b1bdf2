"""Turns the arguments of a call into the C API's options and requests."""

import contextlib
import ctypes
import math
import os
from collections.abc import Iterable, Iterator
from threading import Event
from typing import Optional, Union

from . import _native
from ._environment import environment
from ._errors import ArgumentError
from ._native import AnyPath

Values = Union[AnyPath, Iterable[AnyPath]]

# The constants of cuprobe.h and survey.h.
_PATHS, _ENVIRONMENTS, _EXCLUDES, _GPUS, _DRIVERS, _MACHINE_FILES = range(6)
_WITH_DEPENDENCIES = 2
_ALLOW_NO_CODE = 64
_REQUIREMENTS = {b"native": 1, b"complete": 2}
_ALLOW_PARTIAL = 4

_DAY_SECONDS = 86400

_ProgressCallback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_size_t, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p
)


def _each(values: Values) -> list[bytes]:
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        return [_native.encode(values)]
    return [_native.encode(value) for value in values]


def _some(name: str, values: Optional[Values]) -> list[bytes]:
    """An empty list, as from a glob that matched nothing, must not mean the default."""
    if values is None:
        return []
    encoded = _each(values)
    if not encoded or not all(encoded):
        raise ArgumentError(f"{name} is empty")
    return encoded


def policy(require: Values, allow_partial: bool) -> int:
    flags = _ALLOW_PARTIAL if allow_partial else 0
    for word in _each(require):
        if word not in _REQUIREMENTS:
            raise ArgumentError(f'require takes "native" and "complete", not "{os.fsdecode(word)}"')
        flags |= _REQUIREMENTS[word]
    return flags


@contextlib.contextmanager
def options(timeout: Optional[float]) -> Iterator[ctypes.c_void_p]:
    with _native.owned("cuprobe_options_new", "cuprobe_options_free") as handle:
        if timeout is not None:
            # The library refuses 0, which stands for NaN too.
            milliseconds = math.ceil(min(timeout, _DAY_SECONDS) * 1000) if timeout > 0 else 0
            _native.call("cuprobe_options_set_timeout_ms", handle, ctypes.c_int64(milliseconds))
        yield handle


class Request:
    """Reads its arguments at once, so that an iterator runs on the caller's thread."""

    def __init__(
        self,
        paths: Optional[Values],
        *,
        exclude: Values = (),
        deps: bool = False,
        allow_no_code: bool = False,
        gpu: Optional[Values] = None,
        driver: Optional[Values] = None,
        machine: Optional[Values] = None,
        baseline: Optional[AnyPath] = None,
    ) -> None:
        self._flags = _WITH_DEPENDENCIES if deps else 0
        self._flags |= _ALLOW_NO_CODE if allow_no_code else 0
        self._baseline = _some("baseline", baseline)
        self._lists = {
            # To the library, "-" is standard input.
            _PATHS: [b"./-" if path == b"-" else path for path in _some("paths", paths)],
            _ENVIRONMENTS: _each(environment()) if paths is None else [],
            _EXCLUDES: _each(exclude),
            _GPUS: _some("gpu", gpu),
            _DRIVERS: _some("driver", driver),
            _MACHINE_FILES: _some("machine", machine),
        }

    @contextlib.contextmanager
    def handle(self, cancelled: Event) -> Iterator[ctypes.c_void_p]:
        progress = _ProgressCallback(lambda *_: cancelled.is_set())
        with _native.owned("cuprobe_request_new", "cuprobe_request_free") as handle:
            for which, values in self._lists.items():
                for value in values:
                    _native.call("cuprobe_request_add", handle, which, value)
            for path in self._baseline:
                _native.call("cuprobe_request_set_baseline", handle, path)
            _native.call("cuprobe_request_set_flags", handle, self._flags)
            _native.call("cuprobe_request_set_progress", handle, progress, None)
            yield handle
