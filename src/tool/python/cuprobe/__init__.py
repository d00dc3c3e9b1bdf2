"""Names the GPUs, and says whether CUDA code runs on them.

No call initialises CUDA in this process, so it may fork afterwards. Each call releases the GIL, can
be interrupted, and logs to the logger "cuprobe".
"""

import ctypes
import operator
from collections.abc import Iterable
from contextlib import ExitStack
from threading import Event
from typing import TYPE_CHECKING, Any, Optional, Union

from . import _native, _requests, _worker
from ._errors import ArgumentError, Error, InputError, UnavailableError
from ._native import AnyPath
from ._records import (
    Check,
    Device,
    Diagnosis,
    Driver,
    File,
    FileVerdict,
    Finding,
    Fix,
    Machine,
    PackageVerdict,
    R,
    Record,
    Scan,
    Verdict,
    from_json,
)
from ._requests import Request

__all__ = [
    "ArgumentError",
    "Check",
    "Device",
    "Diagnosis",
    "Driver",
    "Error",
    "File",
    "FileVerdict",
    "Finding",
    "Fix",
    "InputError",
    "Machine",
    "PackageVerdict",
    "Record",
    "Scan",
    "UnavailableError",
    "Verdict",
    "check",
    "devices",
    "doctor",
    "header_line",
    "probe",
    "scan",
]

if TYPE_CHECKING:
    __version__: str
else:

    def __getattr__(name: str) -> str:
        """The version is the library's, which importing does not load."""
        if name != "__version__":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        version = _native.library().cuprobe_library_version
        version.restype = ctypes.c_char_p
        return _native.decode(version())


_Paths = Union[AnyPath, Iterable[AnyPath]]
_Names = Union[str, Iterable[str]]


def probe(*, timeout: Optional[float] = None) -> Machine:
    """The driver and its GPUs. A driver that takes over `timeout` seconds has "timed_out"."""

    def work(_: Event) -> dict[str, Any]:
        with _requests.options(timeout) as options:
            return _native.document("cuprobe_probe_isolated", options)

    return from_json(Machine, _worker.run(work))


def devices(*, timeout: Optional[float] = None) -> list[Device]:
    """The GPUs, or none where CUDA is not usable. `probe().driver` says why."""
    return probe(timeout=timeout).devices


def header_line(
    path: Optional[AnyPath] = None, *, device: int = 0, timeout: Optional[float] = None
) -> str:
    """Names a GPU, and says how the code in `path`, or else all that is loaded, runs on it."""
    index = operator.index(device)
    if not -(2**31) <= index < 2**31:
        raise ArgumentError(f"there is no device {index}")

    def work(_: Event) -> str:
        with ExitStack() as stack:
            binary = None
            if path is not None:
                inspected = _native.record("cuprobe_inspect_file", _native.encode(path))
                binary = stack.enter_context(inspected)
            options = stack.enter_context(_requests.options(timeout))
            machine = stack.enter_context(_native.record("cuprobe_probe_isolated", options))
            return _native.string("cuprobe_header_line_for", binary, machine, index)

    return _worker.run(work)


def scan(paths: _Paths, *, exclude: _Names = (), deps: bool = False) -> Scan:
    """Lists the device code in binaries, folders, packages and images."""
    request = Request(paths, exclude=exclude, deps=deps)

    def work(cancelled: Event) -> dict[str, Any]:
        with request.handle(cancelled) as handle:
            return _native.document("cuprobe_scan", handle)

    return _unless_incomplete(from_json(Scan, _worker.run(work)))


def check(
    paths: Optional[_Paths] = None,
    *,
    gpu: Optional[_Names] = None,
    driver: Optional[_Names] = None,
    machine: Optional[_Paths] = None,
    require: _Names = (),
    allow_partial: bool = False,
    allow_no_code: bool = False,
    baseline: Optional[AnyPath] = None,
    exclude: _Names = (),
    deps: bool = False,
    timeout: Optional[float] = None,
) -> Check:
    """Says whether the code in `paths`, or else in this interpreter's environment, runs.

    It is judged for the GPUs that `gpu` names or `machine` has saved, or else for this machine's.
    """
    policy = _requests.policy(require, allow_partial)
    request = Request(
        paths,
        exclude=exclude,
        deps=deps,
        allow_no_code=allow_no_code,
        gpu=gpu,
        driver=driver,
        machine=machine,
        baseline=baseline,
    )

    def work(cancelled: Event) -> dict[str, Any]:
        with request.handle(cancelled) as handle, _requests.options(timeout) as options:
            return _native.document("cuprobe_check", handle, policy, options)

    return _unless_incomplete(from_json(Check, _worker.run(work)))


def doctor(paths: Optional[_Paths] = None, *, timeout: Optional[float] = None) -> Diagnosis:
    """Says what is wrong with this machine, and with `paths` or else this environment on it."""
    request = Request(paths)

    def work(cancelled: Event) -> dict[str, Any]:
        with request.handle(cancelled) as handle, _requests.options(timeout) as options:
            return _native.document("cuprobe_diagnose_inputs", handle, 0, options)

    return _unless_incomplete(from_json(Diagnosis, _worker.run(work)))


def _unless_incomplete(result: R) -> R:
    errors = result.json["errors"]
    if not errors:
        return result
    lines = [": ".join(filter(None, [each["path"], each["cause"]])) for each in errors]
    error = InputError("\n".join(lines))
    error.result = result
    raise error
