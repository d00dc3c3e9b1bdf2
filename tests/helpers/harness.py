"""Runs the command, and checks every JSON document that it prints against its schema."""

import csv
import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUPROBE_BUILD_DIR", SOURCE / "build")).resolve()
FIXTURES = SOURCE / "tests/fixtures"
PROGRAMS = FIXTURES / "programs/bin"
SAMPLES = FIXTURES / "samples"
CLI = BUILD / "src/tool/cli/cuprobe"
PLUGIN = BUILD / "tests/libplugin.so"
LINK_CUPROBE = [f"-I{SOURCE}/include", f"-L{BUILD}/src/core", "-lcuprobe"]
FIND_CUPROBE = {"LD_LIBRARY_PATH": f"{BUILD}/src/core:{os.environ.get('LD_LIBRARY_PATH', '')}"}
QUICK_BUILD = ["-Doptimization=0"]
NO_DRIVER = {"CUPROBE_LIBCUDA": "/nonexistent/libcuda.so.1"}

NVCC = shutil.which("nvcc")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="nvcc is not on PATH")


def run(*command, env=None, stdin=b"", cwd=None):
    env = {name: str(value) for name, value in (env or {}).items()}
    if "LD_PRELOAD" in env:  # A build with ASan would refuse to start behind another library.
        env.setdefault("ASAN_OPTIONS", "verify_asan_link_order=0")
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **env},
        input=stdin,
        cwd=cwd,
        capture_output=True,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def must(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cuprobe(*arguments, exit=0, **options):
    done = run(CLI, *arguments, **options)
    assert exit is None or done.returncode == exit, done.stdout + done.stderr
    return done


def closed(node, file):
    """Inlines references and forbids other keys, so that a key missing from a schema is caught."""
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        other, name = node["$ref"].split("#/$defs/")
        return closed(read_schema(other or file)["$defs"][name], other or file)
    node = {key: closed(value, file) for key, value in node.items()}
    return {"additionalProperties": False, **node} if "required" in node else node


def read_schema(file):
    return json.loads((SOURCE / "docs/schemas" / file).read_text())


@functools.cache
def validator(kind):
    file = f"{kind}.schema.json"
    return jsonschema.Draft7Validator(closed(read_schema(file), file))


def document(command, *arguments, **options):
    parsed = json.loads(cuprobe(command, *arguments, "--json", **options).stdout)
    validator(command).validate(parsed)
    return parsed


def verdicts(*arguments, **options):
    return [result["verdict"] for result in document("check", *arguments, **options)["results"]]


def paths(*arguments, **options):
    return [file["path"] for file in document("scan", *arguments, **options)["files"]]


def table(name):
    with open(FIXTURES / name) as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def toolkit_library(name):
    root = Path(NVCC or "/usr/local/cuda/bin/nvcc").parents[1]
    for folder in ["lib64", "lib"]:
        if (root / folder / name).exists():
            return root / folder / name
    pytest.skip(f"the toolkit's {name} is not installed")


def cuda_include():
    folder = Path(NVCC or "/usr/local/cuda/bin/nvcc").parents[1] / "include"
    if not (folder / "cuda.h").exists():
        pytest.skip("the toolkit's cuda.h is not installed")
    return folder


def nvcc(output, *arguments, compiler=NVCC):
    # A toolkit from wheels keeps its libraries where nvcc does not look.
    must(compiler, "-o", output, f"-L{Path(compiler).parents[1]}/lib", *arguments)
    return output


def write(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def fake_driver(folder, devices=({},), version=13000, **changes):
    """Installs the fake in `folder` as a recorded H100, and returns the way to load it."""
    machine = json.loads((FIXTURES / "recordings/h100.json").read_text())
    recorded = machine["devices"][0]
    machine["devices"] = [
        {
            **recorded,
            "cuDeviceGetName": device.get("name", recorded["cuDeviceGetName"]),
            "cuDeviceGetAttribute": {
                **recorded["cuDeviceGetAttribute"],
                **device.get("attributes", {}),
            },
        }
        for device in devices
    ]
    machine["after_cuInit"]["cuDeviceGetCount"] = len(devices)
    for phase in ["before_cuInit", "after_cuInit"]:
        machine[phase]["cuDriverGetVersion"] = version
    write(folder / "machine.json", json.dumps({**machine, **changes}))
    write(folder / "libnvidia-ptxjitcompiler.so.1", PLUGIN.read_bytes())
    shutil.copy(BUILD / "tests/fake_driver/current.so", folder / "libcuda.so.1")
    return {"LD_LIBRARY_PATH": str(folder)}


def fake_contexts(folder, *gpus, name="NVIDIA H100 80GB HBM3"):
    """Each GPU is its answer to a request for a context, and its attributes."""
    env = fake_driver(folder, [{"name": name, "attributes": attributes} for _, attributes in gpus])
    recorded = json.loads((folder / "machine.json").read_text())
    for device, (answer, _) in zip(recorded["devices"], gpus):
        device["cuDevicePrimaryCtxRetain"] = answer
    write(folder / "machine.json", json.dumps(recorded))
    return env


def timeout_for(answer):
    """Short only where it will run out, so that a busy machine fails no test."""
    return ["--timeout", 0.5] if answer == "hang" else []


T4 = {"name": "Tesla T4", "attributes": {"75": 7, "76": 5}}

# C source. Like an old Docker, it refuses clone3, without which glibc starts no thread.
REFUSE_THREADS = """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    __attribute__((constructor)) static void refuse_threads(void) {
      enum { kClone3 = 435, kNotPermitted = 1 };
      struct sock_filter code[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kClone3, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | kNotPermitted),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      struct sock_fprog filter = {4, code};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) __builtin_trap();
    }"""


def answer(*arguments, exit=None, **options):
    """The document of a command that read all of its inputs, whichever way it concluded."""
    parsed = document(*arguments, exit=exit, **options)
    assert parsed.get("errors", []) == []
    return parsed


def findings(*arguments, **options):
    return answer(*arguments, **options)["findings"]


def causes(*arguments, **options):
    return answer(*arguments, **options)["causes"]


def only(found, id, severity):
    """The text of the one finding."""
    assert [(each["id"], each["severity"]) for each in found] == [(id, severity)]
    return json.dumps(found[0])
