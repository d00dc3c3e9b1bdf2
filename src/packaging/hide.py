#!/usr/bin/env python3
"""Hides our symbols in an installed static library. Usage: hide.py LIBRARY

The static library has the objects of the shared one, so that each file is compiled once. But a
plug-in that links it must export nothing of ours, and objcopy cannot change a symbol's visibility.
"""

import os
import struct
import sys
from pathlib import Path

ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
SHT_SYMTAB, STV_HIDDEN = 2, 2
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")


def hide_symbols(elf: memoryview) -> None:
    (table,) = struct.unpack_from("<Q", elf, 40)
    # An object with very many sections has their number in the first one's size.
    count = struct.unpack_from("<H", elf, 60)[0] or SECTION.unpack_from(elf, table)[5]
    sections = list(SECTION.iter_unpack(elf[table : table + count * SECTION.size]))
    for _, kind, _, _, start, size, strings, first_global, _, _ in sections:
        if kind == SHT_SYMTAB:
            names = bytes(elf[sections[strings][4] :][: sections[strings][5]])
            for place in range(start + first_global * SYMBOL.size, start + size, SYMBOL.size):
                name, _, _, section, _, _ = SYMBOL.unpack_from(elf, place)
                if section != 0 and b"cuprobe" in names[name : names.index(0, name)]:
                    elf[place + 5] = STV_HIDDEN


library = Path(os.environ.get("DESTDIR", "") + sys.argv[1])
archive = memoryview(bytearray(library.read_bytes()))
header = len(b"!<arch>\n")
while header < len(archive):
    length = int(bytes(archive[header + 48 : header + 58]))
    member = archive[header + 60 : header + 60 + length]
    if member[:6] == ELF64_LITTLE_ENDIAN:
        hide_symbols(member)
    header += 60 + length + length % 2
library.write_bytes(archive)
