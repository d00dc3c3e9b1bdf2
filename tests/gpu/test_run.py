"""`run` against a real GPU and its driver."""

import importlib.util
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import CLI, PROGRAMS, cuprobe, must, needs_nvcc, nvcc, run, verdicts, write
from test_gpu import HERE, MACHINE, SM, needs_torch, pytestmark, runtimes  # noqa: F401
from watching import OUTCOMES, SHARED, build, counts, errors_of, verdict_of, watch

NO_CACHE = {"CUDA_CACHE_DISABLE": 1}
needs_hopper = pytest.mark.skipif(SM != "90", reason="the expected outcomes are an H100's")

EXTENSION = """#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <torch/library.h>
__global__ void double_kernel(float* values) { values[threadIdx.x] *= 2; }
void twice(const at::Tensor& x) {
  double_kernel<<<1, x.numel()>>>(x.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}
TORCH_LIBRARY(extension, library) { library.def("twice", twice); }
"""
USE_EXTENSION = """import sys, torch
torch.ops.load_library(sys.argv[1])
x = torch.ones(4, device="cuda")
torch.ops.extension.twice(x)
print(x.sum().item())
"""
ONE_KERNEL = """#include <cstdio>
__device__ int value;
extern "C" __global__ void answer() { value = 42; }
int main() {
  int copy = 0;
  answer<<<1, 1>>>();
  const int error = cudaMemcpyFromSymbol(&copy, value, sizeof copy);
  std::printf("error %d, value %d\\n", error, copy);
  return error;
}
"""


def alone_and_watched(*command, env):
    with ThreadPoolExecutor() as pool:
        alone = pool.submit(run, *command, env=env)
        report = watch(*command, env=env, exit=None)
    alone, done = alone.result(), report["done"]
    assert (done.returncode, done.stdout) == (alone.returncode, alone.stdout), done.stderr
    return report


@needs_hopper
def test_the_fixture_programs_end_as_alone_and_as_recorded():
    """The record is of a driver for CUDA 13.0. With another, `check` says what to expect."""
    base = {**runtimes(), **NO_CACHE}

    def seen(case):
        name, env, _, _ = case.values
        if env:
            report = watch(PROGRAMS / name, env={**base, **env}, exit=None)
        else:
            report = alone_and_watched(PROGRAMS / name, env=base)
        if report["exit_status"] == 127:
            return None
        return report["done"].stdout.strip(), verdict_of(report), bool(errors_of(report))

    with ThreadPoolExecutor(4) as pool:
        results = dict(zip([case.id for case in OUTCOMES], pool.map(seen, OUTCOMES)))
    for case in OUTCOMES:
        name, env, printed, verdict = case.values
        if results[case.id] is None:
            continue
        if MACHINE["driver"]["version"] != "13.0":
            printed, verdict = results[case.id][0], verdicts(PROGRAMS / name, env=env, exit=None)[0]
        assert results[case.id] == (printed, verdict, set(printed.split()) != {"0"}), case.id
    if missing := [name for name, result in results.items() if result is None]:
        pytest.skip(f"{len(missing)} of {len(results)} runs lack their libcudart; the others agree")


@pytest.mark.parametrize("framework", ["torch", "jax", "cupy", "triton"])
def test_a_framework_gives_its_usual_result(framework, tmp_path):
    needs(framework)
    caches = ["TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"]
    env = {name: tmp_path / name for name in caches} | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    report = alone_and_watched(sys.executable, HERE / "frameworks.py", framework, env=env)
    assert report["exit_status"] == 0, report["done"].stderr
    assert report["blind_spots"] == report["findings"] == []
    assert report["loads"]["native"] > 0 and report["loads"]["unknown"] == 0, report["modules"]
    assert any(module["path"] is None and module["caller"] for module in report["modules"])


def needs(module):
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")


@pytest.mark.parametrize("work, module", [("nccl", "torch"), ("jax", "jax"), ("cupy", "cupy")])
def test_a_sound_run_is_one_line(work, module, tmp_path):
    needs(module)
    env = {"CUPY_CACHE_DIR": tmp_path, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    options = ["--require", "native", "--output", tmp_path / "report"]
    cuprobe("run", *options, sys.executable, HERE / "frameworks.py", work, env=env)
    (line,) = (tmp_path / "report").read_text().splitlines()
    print(line)
    assert "all native" in line


def test_what_cupy_merely_tries_is_not_blamed_for_a_failure():
    needs("cupy")
    report = watch(sys.executable, "-c", "import cupy; cupy.ones(2).sum(); exit(1)", exit=1)
    assert {finding["severity"] for finding in report["findings"]} <= {"note"}


def test_jax_falls_back_to_the_cpu_behind_a_mask():
    needs("jax")
    beyond = len(MACHINE["devices"]) + 2
    code = "import jax; print(jax.numpy.ones(2).device.platform)"
    report = watch(sys.executable, "-c", code, env={"CUDA_VISIBLE_DEVICES": beyond})
    finding = report["findings"][0]
    assert (report["done"].stdout, finding["id"]) == ("cpu\n", "visible_devices_hides_all")
    assert f"CUDA_VISIBLE_DEVICES={beyond}; without it" in finding["evidence"]


@needs_torch
def test_an_extension_for_another_cuda_whose_error_is_hidden():
    """As torchvision hides it."""
    runtime = build("libcudart.so.10.2", "int f;", *SHARED, "-Wl,-soname,libcudart.so.10.2")
    extension = build("_C.so", "extern int f; int g(void) { return f; }", *SHARED, runtime)
    code = f"import torch\ntry: torch.ops.load_library('{extension}')\nexcept OSError: exit(1)"
    finding = watch(sys.executable, "-c", code, exit=1)["findings"][0]
    assert finding["cause"].startswith("_C.so is built for CUDA 10, and ")
    assert finding["fix"].startswith("Install a build of it for CUDA 1")


@needs_nvcc
@needs_torch
@needs_hopper
def test_a_pytorch_extension_that_is_stale_or_compiled_by_jit(tmp_path):
    torch = Path(importlib.util.find_spec("torch").origin).parent
    flags = ["-std=c++17", "-shared", "-Xcompiler=-fPIC", f"-I{torch}/include", f"-L{torch}/lib"]
    flags += ["-lc10", "-lc10_cuda", "-ltorch_cpu", "-cudart=shared"]
    source = write(tmp_path / "extension.cu", EXTENSION)

    def use(target):
        gencode = f"-gencode=arch=compute_80,code={target}"
        library = nvcc(tmp_path / f"{target}.so", source, gencode, *flags)
        return watch(sys.executable, "-c", USE_EXTENSION, library, env=NO_CACHE, exit=None)

    with ThreadPoolExecutor() as pool:
        stale, compiled = pool.map(use, ["sm_80", "compute_80"])
    assert stale["exit_status"] == 1 and counts(stale)["sm_80.so"] == (0, 0, 1, 0)
    (kernel,) = stale["modules"][0]["failed_kernels"]
    assert (kernel["name"], kernel["cuda_error"]) == ("double_kernel(float*)", 209)
    assert compiled["done"].stdout == "8.0\n" and counts(compiled)["compute_80.so"] == (0, 1, 0, 0)
    assert compiled["modules"][0]["jit_ms"] > 1


@pytest.fixture(scope="module")
def one_kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    return nvcc(folder / "app", write(folder / "app.cu", ONE_KERNEL), f"-arch=sm_{SM}")


@needs_nvcc
@pytest.mark.parametrize("outer", ["cuprobe", "tool"])
@pytest.mark.parametrize(
    "tool, its_result",
    [
        ("ncu --clock-control none --metrics sm__cycles_elapsed.max", 'Profiling "answer"'),
        ("compute-sanitizer", "ERROR SUMMARY: 0 errors"),
    ],
    ids=["ncu", "compute-sanitizer"],
)
def test_beside_a_tool_of_nvidia(tool, its_result, outer, one_kernel, tmp_path):
    tool = tool.split()
    if not shutil.which(tool[0]) or its_result not in run(*tool, one_kernel).stdout:
        pytest.skip(f"{tool[0]} is not installed, or may not use this GPU")
    watching = [CLI, "run", "--json", "--output", tmp_path / "report", "--"]
    printed = must(*(watching + tool if outer == "cuprobe" else tool + watching), one_kernel)
    assert "error 0, value 42" in printed and its_result in printed
    report = json.loads((tmp_path / "report").read_text())
    assert counts(report)["app"] == (1, 0, 0, 0) and report["findings"] == []
