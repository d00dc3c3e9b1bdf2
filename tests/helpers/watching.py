"""Runs `cuprobe run`, and builds the programs and the driver of tests/watched for it."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import FIXTURES, SOURCE, cuprobe, must, run, table, validator

WATCHED = SOURCE / "tests/watched"
IMAGES = FIXTURES / "selection/images"
SCRATCH = tempfile.TemporaryDirectory()
SHARED = ("-shared", "-fPIC")

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="cc is not on PATH")

# A row of outcomes.tsv under one setting: the program, its environment, its output, its verdict.
OUTCOMES = [
    pytest.param(
        row["name"], env, row["printed" + column], row["verdict" + column], id=row["name"] + column
    )
    for row in table("programs/outcomes.tsv")
    for column, env in [
        ("", {}),
        ("_jit_disabled", {"CUDA_DISABLE_PTX_JIT": 1}),
        ("_jit_forced", {"CUDA_FORCE_PTX_JIT": 1}),
    ]
]


@functools.cache
def build(name, source, *flags):
    """`source` is a file of tests/watched, or C."""
    output = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / name
    text = (WATCHED / source).read_text() if source.endswith(".c") else source
    must("cc", "-xc", "-", "-xnone", *flags, "-ldl", "-o", output, stdin=text.encode())
    return output


def driver(version=13000):
    flags = [f"-DVERSION={version}", "-Wl,-soname,libcuda.so.1"]
    return build("libcuda.so.1", "driver.c", *SHARED, *flags)


def with_driver(**more):
    return {"LD_LIBRARY_PATH": driver().parent, **more}


def steps(*words):
    return [build("steps", "steps.c"), "open", *words]


def holding(target, name=None):
    """A library whose symbol `code` is a container for this one target, with the kernel `mark`.
    Its function `relay` makes a call of the driver."""
    fatbin = IMAGES / f"{target}-13.0.fatbin"
    lines = ['.section .nv_fatbin,\\"a\\"', ".balign 8", ".globl code", "code:"]
    text = "\\n".join([*lines, f'.incbin \\"{fatbin}\\"', ".text"])
    relay = "int relay(int (*call)(void*, void*), void* a, void* b) { return call(a, b); }"
    return build(name or f"lib{target}.so", f'__asm__("{text}"); {relay}', *SHARED)


def using(target, kernel="mark", error=0):
    """The steps with which a runtime uses a kernel of that library."""
    return [f"from={holding(target)}", "library", f"answer={error}", f"kernel={kernel}"]


def shell_status(done):
    return done.returncode if done.returncode >= 0 else 128 - done.returncode


def watch(*command, options=(), exit=0, **settings):
    """The document, with the finished process under "done". `exit` is as a shell gives it."""
    with tempfile.NamedTemporaryFile() as file:
        output = ["--json", "--output", file.name]
        done = cuprobe("run", *output, *options, "--", *command, exit=None, **settings)
        assert exit is None or shell_status(done) == exit, done.stdout + done.stderr
        report = json.load(file)
    validator("run").validate(report)
    return {**report, "done": done}


def same_as_alone(*command, **settings):
    alone = run(*command, **settings)
    report = watch(*command, exit=None, **settings)
    done = report["done"]
    assert (done.returncode, done.stdout) == (alone.returncode, alone.stdout), done.stderr
    assert done.stderr == alone.stderr
    return report


def counts(report):
    """{file name: (native, jit, fails, unknown)}"""
    return {
        module["path"] and Path(module["path"]).name: tuple(module[key] for key in report["loads"])
        for module in report["modules"]
    }


def blind_spots(report):
    return [(spot["kind"], Path(spot["path"] or "").name) for spot in report["blind_spots"]]


def verdict_of(report):
    """What `check` would call a file whose units ended as these loads did."""
    loads = report["loads"]
    assert report["watched"] and loads["unknown"] == 0
    if loads["fails"]:
        return "partial" if loads["native"] or loads["jit"] else "fails"
    return "jit" if loads["jit"] else "native" if loads["native"] else "no_device_code"


def errors_of(report):
    failures = [failure for module in report["modules"] for failure in module["failures"]]
    return {str(failure["cuda_error"]) for failure in failures}
