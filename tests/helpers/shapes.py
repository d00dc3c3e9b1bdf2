"""Small libraries, wheels and environments of any shape, made from the one-image fixtures."""

import functools
import struct
import tempfile
import zipfile
from pathlib import Path

from harness import FIXTURES, must, write

WIDE = "sm_75 sm_80 sm_90 sm_100 sm_120"
HEADER_BYTES = 16


def container(targets):
    """`targets` name fixtures: "sm_80 compute_80-13.2". Without a version, nvcc 13.0 built it."""
    names = [name if "-" in name else f"{name}-13.0" for name in targets.split()]
    files = [(FIXTURES / f"selection/images/{name}.fatbin").read_bytes() for name in names]
    entries = b"".join(file[HEADER_BYTES:] for file in files)
    return files[0][:8] + struct.pack("<Q", len(entries)) + entries


@functools.cache
def library(*units, loose=(), data=None, soname=None, needs=()):
    """The bytes of a shared library. `loose` and the file `data` lie outside the CUDA sections."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), '.section .note.GNU-stack,"",%progbits\n'
        for section, each in [(".nv_fatbin", units), (".rodata", loose)]:
            for number, targets in enumerate(each):
                part = write(folder / f"{section}{number}", container(targets))
                source += f'.section {section},"a"\n.balign 8\n.incbin "{part}"\n'
        if data:
            source += f'.section .rodata,"a"\n.balign 8\n.incbin "{data}"\n'
        flags = [f"-Wl,-soname,{soname}"] if soname else []
        flags += [write(folder / name, library(soname=name)) for name in needs]
        assembly = write(folder / "k.s", source)
        must(
            "cc", "-shared", "-nostdlib", assembly, "-Wl,--no-as-needed", *flags, "-o", folder / "k"
        )
        return (folder / "k").read_bytes()


def empty_dll():
    """Headers alone, of a DLL for x86-64."""
    optional = struct.pack("<H106xI", 0x20B, 16).ljust(240, b"\0")
    header = struct.pack("<I4s2H12x2H", 64, b"PE", 0x8664, 0, len(optional), 0x2022)
    return (b"MZ".ljust(60, b"\0") + header + optional).ljust(4096, b"\0")


def distribution(name, version, files):
    """The same files with a Python distribution's metadata."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    files = {**files, f"{info}/METADATA": f"Name: {name}\nVersion: {version}\n".encode()}
    record = "".join(f'"{path}",sha256=,{len(data)}\r\n' for path, data in files.items())
    return {**files, f"{info}/RECORD": f"{record}{info}/RECORD,,\r\n".encode()}


def wheel(folder, name, version, files):
    path = write(folder / f"{name}-{version}-py3-none-linux_x86_64.whl")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in distribution(name, version, files).items():
            archive.writestr(member, data)
    return path


def install(environment, name, version, files):
    """Returns the site-packages folder."""
    write(environment / "pyvenv.cfg", "version = 3.12.0\n")
    site = environment / "lib/python3.12/site-packages"
    for member, data in distribution(name, version, files).items():
        write(site / member, data)
    return site
