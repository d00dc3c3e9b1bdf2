"""Breaks real environments, runs the commands that cuprobe gives, and shows that they work.

Usage: take.py FOLDER [NAME]...

It needs a build, uv and micromamba, and downloads about 10 GB. PyTorch's own index is not tried:
tests/cli/test_answers.py holds those commands against the table.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "helpers"))
from harness import CLI, fake_driver

SITE = "$V/lib/python3.11/site-packages"
PIP = "uv pip install -q --python $V/bin/python"
TORCH = f"{PIP} torch==2.8.0 numpy"
RUNTIME = f"{PIP} onnxruntime-gpu==1.23.2"

IMPORT_TORCH = "import torch; torch.cuda.nccl.version()"
LOAD_PROVIDER = """
import subprocess, onnxruntime
provider = onnxruntime.__path__[0] + '/capi/libonnxruntime_providers_cuda.so'
assert 'not found' not in subprocess.check_output(['ldd', provider], text=True)
assert 'CUDAExecutionProvider' in onnxruntime.get_available_providers()
"""
LOAD_FROM_WHEELS = """
import ctypes, glob, site
ctypes.CDLL(glob.glob(site.getsitepackages()[0] + '/nvidia/*/lib/%s')[0])
"""
COMPILE_WITH_TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def kernel(x): tl.store(x, 1.0)
triton.compile(triton.compiler.ASTSource(kernel, {'x': '*fp32'}), target=GPUTarget('cuda', %d, 32))
"""
NVRTC_KNOWS_120 = """
import ctypes, site
nvrtc = ctypes.CDLL(site.getsitepackages()[0] + '/nvidia/cuda_nvrtc/lib/libnvrtc.so.12')
targets = (ctypes.c_int * 64)()
nvrtc.nvrtcGetSupportedArchs(targets)
assert 120 in targets
"""


@dataclass
class Case:
    finding: str
    setup: str  # Shell lines that make the broken environment in $V.
    proof: str  # Python that fails there, and works once it is mended.
    gpu: str = ""  # Otherwise a fake H100 in this machine.
    make: str = "uv venv -q --python 3.11 $V"


CASES = {
    "missing, with pip": Case(
        "library_missing",
        "$V/bin/pip install -q onnxruntime-gpu==1.23.2",
        LOAD_PROVIDER,
        make="python3.11 -m venv $V",
    ),
    "missing, opened by name": Case(
        "library_missing",
        f"{PIP} ctranslate2==4.6.1",
        "import ctypes; [ctypes.CDLL(name) for name in ['libcublas.so.12', 'libcudnn_ops.so.9']]",
    ),
    "missing, in an extra": Case(
        "library_missing", f"{PIP} tensorflow==2.20.0", LOAD_FROM_WHEELS % "libcudnn.so.9"
    ),
    "missing, though listed": Case(
        "library_missing", f"{TORCH}; rm {SITE}/nvidia/cublas/lib/libcublas.so.12", IMPORT_TORCH
    ),
    "missing, with conda": Case(
        "library_missing",
        "micromamba install -qy -p $V -c conda-forge libcusolver cuda-version=12.4;"
        "micromamba remove -qy -p $V --force libcublas",
        "import ctypes, sys; ctypes.CDLL(sys.prefix + '/lib/libcusolver.so.11')",
        make="micromamba create -qy -p $V -c conda-forge python=3.11",
    ),
    "out of reach": Case(
        "library_out_of_reach", f"{PIP} 'onnxruntime-gpu[cuda,cudnn]==1.23.2'", LOAD_PROVIDER
    ),
    "too old a copy": Case(
        "library_mismatch", f"{TORCH}; {PIP} nvidia-nccl-cu12==2.18.1", IMPORT_TORCH
    ),
    "hidden by a variable": Case(
        "library_mismatch",
        f"{PIP} torch==2.5.1 numpy; {PIP} --target $V.old nvidia-nvjitlink-cu12==12.1.105;"
        "export LD_LIBRARY_PATH=$V.old/nvidia/nvjitlink/lib",
        IMPORT_TORCH,
    ),
    "written over": Case(
        "library_mismatch", f"{TORCH}; {PIP} nvidia-nccl-cu11==2.14.3", IMPORT_TORCH
    ),
    "two owners": Case(
        "file_claimed_twice", f"{TORCH}; {PIP} nvidia-nccl-cu11==2.14.3", IMPORT_TORCH
    ),
    "incomplete": Case(
        "package_incomplete",
        f"{RUNTIME}; rm {SITE}/onnxruntime/capi/*pybind11_state*.so",
        "import onnxruntime",
    ),
    "CPU wheel on top": Case(
        "gpu_build_overwritten",
        f"{RUNTIME}; {PIP} onnxruntime==1.23.2",
        "import onnxruntime as o; assert 'CUDAExecutionProvider' in o.get_available_providers()",
    ),
    "torchvision for another torch": Case(
        "built_for_other_framework",
        f"{TORCH} pillow; {PIP} --no-deps torchvision==0.21.0",
        "import torchvision, torch; torchvision.ops.nms(torch.zeros(1, 4), torch.zeros(1), 0.5)",
    ),
    "JAX for the CPU": Case(
        "cpu_only_build", f"{PIP} jax==0.4.25 jaxlib==0.4.25", "import jax_cuda12_plugin._versions"
    ),
    "TensorFlow for the CPU": Case(
        "cpu_only_build",
        f"{PIP} tensorflow-cpu==2.20.0",
        "import tensorflow; assert tensorflow.test.is_built_with_cuda()",
    ),
    "Triton's ptxas is too old": Case(
        "compiler_too_old", f"{PIP} triton==3.4.0", COMPILE_WITH_TRITON % 121, gpu="GB10"
    ),
    "Triton refuses another ptxas": Case(
        "compiler_too_new",
        f"{PIP} triton==3.4.0; {PIP} --target $V.new 'nvidia-cuda-nvcc==13.0.*';"
        "export TRITON_PTXAS_PATH=$V.new/nvidia/cu13/bin/ptxas",
        COMPILE_WITH_TRITON % 90,
    ),
    "NVRTC is too old": Case(
        "compiler_too_old",
        f"{PIP} nvidia-cuda-nvrtc-cu12==12.4.127",
        NVRTC_KNOWS_120,
        gpu="RTX 5090",
    ),
}


def shell(lines, env):
    """Returns the variables that the lines leave."""
    dump = f"{sys.executable} -c 'import json, os; print(json.dumps(dict(os.environ)))'"
    script = f"set -e\n{{ {lines}\n}} >&2\n{dump}"
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{lines}: {done.stderr[-400:]}")
    return json.loads(done.stdout)


def take(case, folder):
    venv = folder / "venv"
    fake_driver(folder / "driver")
    env = {**os.environ, "V": str(venv), "CUPROBE_LIBCUDA": str(folder / "driver/libcuda.so.1")}
    env["TRITON_CACHE_DIR"] = str(folder / "cache")
    env.pop("LD_LIBRARY_PATH", None)
    (folder / "proof.py").write_text(case.proof)

    def works():
        proof = [venv / "bin/python", folder / "proof.py"]
        return subprocess.run(proof, env=env, capture_output=True).returncode == 0

    def faults():
        check = [CLI, "check", venv, "--json", *(["--gpu", case.gpu] if case.gpu else [])]
        found = json.loads(subprocess.run(check, env=env, capture_output=True).stdout)["findings"]
        return [f for f in found if f["id"] == case.finding and f["severity"] != "note"]

    env = shell(f"{case.make}\n{case.setup}", env)
    if works():
        return "it was not broken"
    commands = [each["command"] for each in faults() if each["command"]]
    if not commands:
        return "there is no such finding with a command"
    env = shell(commands[0], env)
    if not works():
        return f"it still fails after {commands[0]}"
    return f"the finding stays after {shlex.quote(commands[0])}" if faults() else ""


def main(root, *names):
    failed = 0
    for name in names or CASES:
        folder = Path(root).resolve() / "case"
        shutil.rmtree(folder, ignore_errors=True)
        try:
            fault = take(CASES[name], folder)
        except RuntimeError as error:
            fault = str(error)
        print(f"{name}: {fault or 'mended'}", flush=True)
        failed += bool(fault)
    print(f"{len(names or CASES) - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
