"""The library within other programs, against a real GPU and its driver."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from harness import FIND_CUPROBE, LINK_CUPROBE, document, must, needs_nvcc, nvcc

HERE = Path(__file__).parent
MACHINE = document("devices")
GPU = MACHINE["devices"][0] if MACHINE["devices"] else {"compute_capability": "0.0"}
SM = GPU["compute_capability"].replace(".", "")

pytestmark = pytest.mark.skipif(
    not MACHINE["devices"], reason=f"no GPU: {MACHINE['driver']['reason']}"
)


@needs_nvcc
@pytest.mark.skipif(0 < int(SM) < 80, reason="needs a GPU newer than sm_75")
@pytest.mark.parametrize(
    "code, words, with_jit, without_jit",
    [
        (f"sm_{SM}", f"[compiled for sm_{SM}]", True, True),
        ("compute_75", "[WARNING: libkernels.so compiled for compute_75", True, False),
        ("sm_75", "[ERROR: libkernels.so compiled for sm_75", False, False),
    ],
)
def test_kernels_in_a_shared_library(tmp_path, code, words, with_jit, without_jit):
    target = f"-gencode=arch=compute_{code.split('_')[1]},code={code}"
    shared = ["-shared", "-Xcompiler=-fPIC", target]
    library = nvcc(tmp_path / "libkernels.so", HERE / "library_benchmark.cu", *shared)
    main = HERE / "library_benchmark_main.cpp"
    must("c++", "-std=c++17", main, library, *LINK_CUPROBE, "-o", tmp_path / "app")

    env = {**FIND_CUPROBE, "CUDA_CACHE_DISABLE": 1}
    line, native, error = must(tmp_path / "app", env=env).splitlines()
    print(line)
    assert words in line
    assert (error == "0", native == "1") == (with_jit, without_jit)
    error = must(tmp_path / "app", env={**env, "CUDA_DISABLE_PTX_JIT": 1}).splitlines()[-1]
    assert (error == "0") == without_jit


def in_python(script):
    start = "from ctypes import *; lib = CDLL('libcuprobe.so.1'); text = c_char_p()\n"
    return must(sys.executable, "-c", start + script, env=FIND_CUPROBE).splitlines()


def test_a_context_in_the_child_leaves_the_host_uninitialised():
    script = """if True:
        options, machine, initialised = c_void_p(), c_void_p(), c_int(1)
        lib.cuprobe_options_new(byref(options))
        lib.cuprobe_options_set_try_contexts(options, 1)
        lib.cuprobe_probe_isolated(options, byref(machine))
        lib.cuprobe_is_cuda_initialised(None, byref(initialised))
        lib.cuprobe_driver_release(machine, byref(text))
        print(initialised.value, (text.value or b"").decode(), sep="\\n")
        lib.cuprobe_to_json(machine, byref(text))
        print(text.value.decode())
    """
    initialised, release, *rest = in_python(script)
    context = json.loads("".join(rest))["contexts"][0]
    print(release, context)
    assert initialised == "0" and context["created"]
    assert 0 < context["free_memory_bytes"] < GPU["total_memory_bytes"]
    assert Path(MACHINE["driver"]["path"]).resolve().name == f"libcuda.so.{release}"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_the_line_is_calm_with_pytorch_at_work():
    script = """if True:
        import torch
        a = torch.ones(64, 64).cuda()
        (a @ a).sum().item()
        lib.cuprobe_header_line(None, None, byref(text))
        print(text.value.decode())
    """
    (line,) = in_python(script)
    print(line)
    assert "[compiled for sm_" in line
