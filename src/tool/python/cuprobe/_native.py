"""The C API, through ctypes. Pointers are always wrapped, so that none is passed as an `int`."""

import contextlib
import ctypes
import functools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Union

from ._errors import ArgumentError, Error, InputError, UnavailableError

AnyPath = Union[str, bytes, os.PathLike[str], os.PathLike[bytes]]

# By cuprobe_status. Any other means that something is unavailable.
_ERRORS: dict[int, type[Error]] = {1: ArgumentError, 2: InputError, 3: InputError, 4: InputError}


def decode(text: bytes) -> str:
    return text.decode("utf-8", "replace")


@functools.cache
def library() -> ctypes.CDLL:
    name = "libcuprobe-*.dll" if sys.platform == "win32" else "libcuprobe-*.so"
    # It is beside this package, unless the system keeps lib and lib64 apart.
    for folder in [str(Path(__file__).parents[1]), *sys.path]:
        for file in Path(folder, ".cuprobe.mesonpy.libs").glob(name):
            loaded = ctypes.CDLL(str(file))
            loaded.cuprobe_last_error.restype = ctypes.c_char_p
            return loaded
    raise UnavailableError("cuprobe's library is missing: install its wheel again")


def call(name: str, *arguments: object) -> None:
    """Calls a function that returns a status."""
    status = library()[name](*arguments)
    if status != 0:
        raise _ERRORS.get(status, UnavailableError)(decode(library().cuprobe_last_error()))


def encode(text: AnyPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ArgumentError(f"{text!r} holds a null character")
    return encoded


@contextlib.contextmanager
def owned(make: str, free: str, *arguments: object) -> Iterator[ctypes.c_void_p]:
    """What the function `make` leaves in its last argument, until the block ends."""
    handle = ctypes.c_void_p()
    call(make, *arguments, ctypes.byref(handle))
    try:
        yield handle
    finally:
        library()[free](handle)


def record(make: str, *arguments: object) -> contextlib.AbstractContextManager[ctypes.c_void_p]:
    return owned(make, "cuprobe_record_free", *arguments)


class Document(NamedTuple):
    """An answer as the command gives it with `--json`, and without."""

    json: dict[str, Any]
    text: str


def document(make: str, *arguments: object) -> Document:
    text = ctypes.c_char_p()
    with record(make, *arguments) as handle:
        call("cuprobe_to_json", handle, ctypes.byref(text))
        return Document(json.loads(text.value or b""), string("cuprobe_to_text", handle))


def string(make: str, *arguments: object) -> str:
    with owned(make, "cuprobe_string_free", *arguments) as handle:
        return decode(ctypes.string_at(handle))
