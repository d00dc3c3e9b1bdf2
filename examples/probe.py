"""Lists the GPUs through the C API, and leaves CUDA uninitialised so that forks can use it."""

import ctypes
import json
from typing import Any

lib = ctypes.CDLL("libcuprobe.so.1")
lib.cuprobe_last_error.restype = ctypes.c_char_p


def probe() -> dict[str, Any]:
    record, text = ctypes.c_void_p(), ctypes.c_char_p()
    if lib.cuprobe_probe_isolated(None, ctypes.byref(record)) != 0:
        raise RuntimeError(lib.cuprobe_last_error().decode())
    try:
        lib.cuprobe_to_json(record, ctypes.byref(text))
        return json.loads(text.value)
    finally:
        lib.cuprobe_record_free(record)


if __name__ == "__main__":
    machine = probe()
    for device in machine["devices"]:
        print(device["index"], device["name"], device["compute_capability"])
    if not machine["devices"]:
        print("no GPU:", machine["driver"]["reason"])
