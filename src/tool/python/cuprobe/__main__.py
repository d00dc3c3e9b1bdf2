"""`python -m cuprobe`: the command, with this interpreter's environment as its default."""

import ctypes
import os
import signal
import sys
from collections.abc import Sequence

from . import _native
from ._environment import environment


def _string_array(strings: Sequence[str]) -> "ctypes.Array[ctypes.c_char_p]":
    """As C's `argv`, with a null pointer at its end."""
    return (ctypes.c_char_p * (len(strings) + 1))(*map(os.fsencode, strings))


def _main() -> int:
    # Python handles the first and ignores the others. The command expects the defaults.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    arguments = ["cuprobe", *sys.argv[1:]]
    main = _native.library().cuprobe_main
    return int(main(len(arguments), _string_array(arguments), _string_array(environment())))


if __name__ == "__main__":
    sys.exit(_main())
