"""Builds libraries of a few lines that stand in for real ones, and the places that hold them."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
import zipfile
from pathlib import Path

from harness import FIXTURES, must, write

# Cubins for the A100, the H100 and the B200, and no PTX.
DEVICE_CODE = FIXTURES / "rules/arch_specific_only.fatbin"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]


def link(path, *flags, defines=(), calls=(), needs=(), source="", device_code=False):
    """Links `path` from C that defines and calls these functions."""
    source += "".join(f"int {name}(void) {{ return 0; }}" for name in defines)
    source += "".join(f"int {n}(void); int use_{n}(void) {{ return {n}(); }}" for n in calls)
    if device_code:
        source += f'__asm__(".section .nv_fatbin,\\"a\\"\\n.incbin \\"{DEVICE_CODE}\\"\\n.text");'
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs = ["-xc", "-", "-xnone", "-Wl,--no-as-needed,--allow-shlib-undefined", *needs]
    must("cc", "-fPIC", *inputs, *flags, "-o", path, stdin=source.encode())
    return path


def library(path, *flags, soname=None, **parts):
    return link(path, "-shared", f"-Wl,-soname,{soname or path.name}", *flags, **parts)


def program(path, *flags, **parts):
    return link(path, *flags, defines=["main"], **parts)


def runpath(folders):
    return f"-Wl,--enable-new-dtags,-rpath,{folders}"


def rpath(folders):
    return f"-Wl,--disable-new-dtags,-rpath,{folders}"


def content_of(item):
    if isinstance(item, Path):
        return item.read_bytes()
    return item.encode() if isinstance(item, str) else item


def distribution(name, version, files, requires=()):
    """The same files, with the metadata of a Python distribution."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    record = "".join(f"{path},,{len(content_of(item))}\n" for path, item in files.items())
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {each}\n" for each in requires)
    return {**files, f"{info}/METADATA": metadata, f"{info}/RECORD": record}


def site_packages(environment):
    return environment / "lib/python3.12/site-packages"


def put(folder, files):
    for path, item in files.items():
        write(folder / path, content_of(item))
    return folder


def install(environment, *distributions):
    for files in distributions:
        put(site_packages(environment), files)
    return environment


def wheel(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, item in files.items():
            archive.writestr(name, content_of(item))
    return path


class Symlink(str):
    """In place of a file's content, the target of a symbolic link."""


def tar(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, item in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(item, Symlink):
                member.type, member.linkname = tarfile.SYMTYPE, item
            else:
                member.size = len(content_of(item))
            archive.addfile(member, io.BytesIO(content_of(item)))
    return out.getvalue()


def image(path, files, env=(), architecture=ARCHITECTURE):
    """An image of one layer, as `docker save` writes it."""
    config = {"os": "linux", "architecture": architecture, "config": {"Env": list(env)}}
    blobs = [json.dumps(config).encode(), gzip.compress(tar(files), 1)]
    names = [f"blobs/sha256/{hashlib.sha256(blob).hexdigest()}" for blob in blobs]
    manifest = json.dumps([{"Config": names[0], "Layers": names[1:]}])
    return write(path, tar({**dict(zip(names, blobs)), "manifest.json": manifest}))


def banner(version):
    line = f"Cuda compilation tools, release {version.rsplit('.', 1)[0]}, V{version}"
    return f'const char banner[] = "{line}";'
