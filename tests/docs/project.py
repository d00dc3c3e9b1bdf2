"""The folder that the manual's samples run in: a user's project, on the recorded H100.

Its packages are stand-ins of a few lines, with real device code from the fixtures.
"""

import functools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CLI, FIXTURES, PROGRAMS, SAMPLES, SOURCE, fake_driver, must, write
from stand_ins import distribution, image, library, wheel
from watching import build, driver, holding

SCRATCH = tempfile.TemporaryDirectory()
PYTHON = "python{}.{}".format(*sys.version_info)
WHEEL = "dist/fast-1.2-cp312-cp312-linux_x86_64.whl"

# The programs that a sample names and a test machine lacks, or that would take minutes.
STAND_IN_PROGRAMS = {
    "bin/docker": 'cat "$(dirname "$0")/../image.tar"',
    "bin/pdsh": 'shift 2; for node in node01 node02; do "$@" | sed "s/^/$node: /"; done',
    "project/scripts/run": 'exec cuprobe "$@"',
    "project/scripts/amalgamate": f'exec "{SOURCE}/scripts/amalgamate" "$@"',
}


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)


def library_with(path, *targets, **parts):
    """A library with one fatbin, which holds the fixtures' images for these targets."""
    files = [FIXTURES / f"selection/images/{target}-13.0.fatbin" for target in targets]
    header, entries = files[0].read_bytes()[:8], b"".join(file.read_bytes()[16:] for file in files)
    size = len(entries).to_bytes(8, "little")
    fatbin = write(path.with_suffix(".fatbin"), header + size + entries)
    source = f'__asm__(".section .nv_fatbin,\\"a\\"\\n.incbin \\"{fatbin}\\"\\n.text");'
    return library(path, source=source, **parts)


def pytorch(parts):
    runtime = library(parts / "libcudart.so.13")
    code = library_with(parts / "libtorch_cuda.so", "sm_75", "sm_80", "sm_90", needs=[runtime])
    files = {"torch/lib/libtorch_cuda.so": code, "torch/version.py": "cuda = '13.0'\n"}
    return {
        **distribution("torch", "2.11.0", files, requires=["nvidia-cuda-runtime"]),
        **distribution(
            "nvidia-cuda-runtime", "13.0.96", {"nvidia/cu13/lib/libcudart.so.13": runtime}
        ),
    }


def make_environment(folder, packages):
    """With cuprobe's module, laid out as its wheel installs it."""
    must(sys.executable, "-m", "venv", "--without-pip", folder)
    site = folder / "lib" / PYTHON / "site-packages"
    for path, item in {**packages, "pip/__init__.py": ""}.items():
        write(site / path, item.read_bytes() if isinstance(item, Path) else item)
    shutil.copytree(SOURCE / "src/tool/python/cuprobe", site / "cuprobe")
    (built,) = BUILD.glob("src/tool/python/libcuprobe-*.so")
    (site / ".cuprobe.mesonpy.libs").mkdir()
    (site / ".cuprobe.mesonpy.libs" / built.name).symlink_to(built)


def release(path, version, *targets):
    """A wheel of the user's. With no target, its build has lost its CUDA code."""
    module = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "_kernels.so"
    code = library_with(module, *targets) if targets else library(module)
    path.parent.mkdir(parents=True, exist_ok=True)
    return wheel(path, distribution("fast", version, {"fast/_kernels.so": code}))


@functools.cache
def template():
    top, parts = Path(SCRATCH.name, "template"), Path(SCRATCH.name, "parts")
    project = top / "project"
    packages = pytorch(parts)
    make_environment(project / ".venv", packages)
    release(project / WHEEL, "1.2", "sm_75", "sm_80", "sm_90")
    release(project / WHEEL.replace("dist", "next").replace("1.2", "1.3"), "1.3", "sm_80", "sm_90")
    shutil.copytree(PROGRAMS, project / PROGRAMS.relative_to(SOURCE))
    shutil.copy(PROGRAMS / "stale_object_in_wide_build", project / "app")
    shutil.copy(SAMPLES / "13.5/concat.o", project)
    shutil.copy(library_with(parts / "libfoo.so", "sm_80", "compute_80"), project)
    for name, targets in [("cuda_80", ["sm_80"]), ("cuda_90", ["sm_90"])]:
        write(
            project / f"plugins/lib{name}.so",
            library_with(parts / f"lib{name}.so", *targets).read_bytes(),
        )

    site = "usr/lib/python3.12/site-packages"
    files = {f"{site}/{path}": item for path, item in packages.items()}
    image(top / "image.tar", files, env=["NVIDIA_REQUIRE_CUDA=cuda>=13.0"])

    # The recorded H100 loads no code, so `run` gets the driver that its own tests use.
    shutil.copy(holding("sm_80"), project / "libkernels.so")
    steps = "open from=./libkernels.so library answer=209 kernel=mark"
    script(
        project / "train",
        f"LD_LIBRARY_PATH={driver().parent} exec {build('steps', 'steps.c')} {steps}",
    )

    fake_driver(top / "driver")
    for path, body in STAND_IN_PROGRAMS.items():
        script(top / path, body)
    script(top / "bin/python", 'exec "$(dirname "$0")/../project/.venv/bin/python" "$@"')
    (top / "bin/cuprobe").symlink_to(CLI)
    return top


class Project:
    """A fresh copy, for one page."""

    def __init__(self):
        self.top = Path(tempfile.mkdtemp(dir=SCRATCH.name)).resolve()
        shutil.copytree(template(), self.top, symlinks=True, dirs_exist_ok=True)
        self.folder = self.top / "project"
        self.variables = {
            "PATH": f"{self.top}/bin:{os.environ['PATH']}",
            "HOME": str(self.top),
            "LD_LIBRARY_PATH": f"{self.top}/driver",
            "PYTHONDONTWRITEBYTECODE": "1",
            "LC_ALL": "C.UTF-8",
        }

    def as_shown(self, text):
        """Without what differs from one test machine to the next."""
        text = text.replace(str(self.folder), "/home/me/project")
        text = text.replace(str(self.top / "driver"), "/usr/lib")
        return text.replace(PYTHON, "python3.12")
