"""Breaks real environments, runs the commands that cuprobe gives, and shows that they work.

Usage: take.py FOLDER [PART OF A NAME]...

It needs a build, Python 3.11, uv, micromamba and pixi. The first run downloads about 15 GB into
those tools' caches, which should be on FOLDER's disk. Each environment is removed when it is done.
PyTorch's own index is not tried: test_pytorch.py runs those commands against stand-ins.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "helpers"))
from harness import CLI, fake_driver


@dataclass(frozen=True)
class Tool:
    make: str  # Shell lines that make the environment $V, from the working folder.
    add: str  # What $ADD stands for.
    prefix: str = ".venv"
    sync: str = "true"  # What the change has to survive.


UV_PIP = Tool("uv venv -q --python 3.11", "uv pip install -q")
PIP = Tool("python3.11 -m venv $V", ".venv/bin/pip install -q")
UV_PROJECT = Tool("uv init -q --bare --name mine --python 3.11", "uv add -q", sync="uv sync")
MICROMAMBA = Tool(
    "micromamba create -qy -p $V -c conda-forge python=3.11",
    "micromamba install -qy -p ./env -c conda-forge",
    prefix="env",
)
# With a map of its own, pixi asks no other server than the channel and PyPI.
PIXI = Tool(
    "pixi init -q -c conda-forge; echo {} > map.json;"
    """sed -i '/^channels/a conda-pypi-map = { conda-forge = "map.json" }' pixi.toml;"""
    "pixi add -q python=3.11",
    "pixi add -q",
    prefix=".pixi/envs/default",
    sync="CONDA_OVERRIDE_CUDA=13.0 pixi install",
)

SITE = "$V/lib/python3.11/site-packages"
TORCH = "$ADD torch==2.16.0 numpy"
RUNTIME = "$ADD onnxruntime-gpu==1.23.2"
CTRANSLATE = "ctranslate2==4.9.5"

IMPORT_TORCH = "import torch; torch.cuda.nccl.version()"
HAS_PROVIDER = """
import onnxruntime
assert 'CUDAExecutionProvider' in onnxruntime.get_available_providers()
"""
LOAD_CUBLAS = "import ctypes; ctypes.CDLL('libcublas.so.12')"
LOAD_FROM_CONDA = "import ctypes, sys; ctypes.CDLL(sys.prefix + '/lib/%s')"
CUDNN_SERVES_VOLTA = """
import ctypes, glob, sys
path = glob.glob(sys.prefix + '/lib/**/libcudnn.so.9', recursive=True)[0]
assert ctypes.CDLL(path).cudnnGetVersion() < 91100
"""
TORCH_KEEPS_ITS_CUDNN = """
import torch
assert torch.backends.cudnn.version()
import ctypes
assert ctypes.CDLL('libcudnn.so.9').cudnnGetCudartVersion() >= 13000
"""
CUPY_HAS_NVRTC_12 = "import cupy; assert cupy.cuda.nvrtc.getVersion()[0] == 12"
HAS_JAX_PLUGIN = "import jax_cuda12_plugin._versions"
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
    setup: str  # Shell lines that break the environment.
    proof: str  # Python that fails there, and works once it is mended.
    gpu: str = ""  # Otherwise a fake H100 in this machine.
    tool: Tool = UV_PIP
    kept: str = ""  # Part of LD_LIBRARY_PATH that has to stay there.


CASES = {
    "missing, with pip": Case("library_missing", f"$ADD {CTRANSLATE}", LOAD_CUBLAS, tool=PIP),
    "missing, with uv pip": Case("library_missing", RUNTIME, LOAD_PROVIDER),
    "missing, in a uv project": Case(
        "library_missing", f"$ADD {CTRANSLATE}", LOAD_CUBLAS, tool=UV_PROJECT
    ),
    "missing, from PyPI with pixi": Case(
        "library_missing", f"$ADD --pypi {CTRANSLATE}", LOAD_CUBLAS, tool=PIXI
    ),
    "missing, with micromamba": Case(
        "library_missing",
        "$ADD libcusolver cuda-version=12.9; micromamba remove -qy -p $V --force libcublas",
        LOAD_FROM_CONDA % "libcusolver.so.11",
        tool=MICROMAMBA,
    ),
    "missing, in an extra": Case(
        "library_missing", "$ADD tensorflow==2.22.1", LOAD_FROM_WHEELS % "libcudnn.so.9"
    ),
    "missing, in an extra, on a V100": Case(
        "library_missing", "$ADD tensorflow==2.22.1", CUDNN_SERVES_VOLTA, "V100@580"
    ),
    "missing, beside PyTorch for CUDA 13": Case(
        "library_missing",
        f"{TORCH} tensorflow==2.22.1",
        TORCH_KEEPS_ITS_CUDNN + LOAD_FROM_WHEELS % "libcublas.so.12",
    ),
    "missing, for CUDA 13": Case(
        "library_missing",
        "$ADD cupy-cuda13x==14.2.0",
        LOAD_FROM_WHEELS % "libnvrtc.so.13",
        "H100@580",
    ),
    "missing, though listed": Case(
        "library_missing", f"{TORCH}; rm {SITE}/nvidia/*/lib/libcusparseLt.so.0", IMPORT_TORCH
    ),
    "out of reach": Case(
        "library_out_of_reach",
        f"$ADD {CTRANSLATE} nvidia-cublas-cu12; export LD_LIBRARY_PATH=$PWD/driver",
        LOAD_CUBLAS,
        kept="/driver",
    ),
    "too old a copy": Case(
        "library_mismatch", f"{TORCH}; $ADD nvidia-nccl-cu13==2.27.7", IMPORT_TORCH
    ),
    "hidden by a variable": Case(
        "library_mismatch",
        "$ADD nvidia-cusparse-cu12==12.5.10.65;"
        "$ADD --target old nvidia-nvjitlink-cu12==12.1.105; ln -s old/nvidia/nvjitlink/lib link;"
        "export LD_LIBRARY_PATH=$PWD/link:$PWD/driver",
        LOAD_FROM_WHEELS % "libcusparse.so.12",
        kept="/driver",
    ),
    "written over": Case(
        "library_mismatch", f"{TORCH}; $ADD nvidia-nccl-cu11==2.14.3", IMPORT_TORCH
    ),
    "two owners": Case(
        "file_claimed_twice", f"{TORCH}; $ADD nvidia-nccl-cu11==2.14.3", IMPORT_TORCH
    ),
    "incomplete": Case(
        "package_incomplete",
        f"{RUNTIME}; rm {SITE}/onnxruntime/capi/*pybind11_state*.so",
        "import onnxruntime",
    ),
    "incomplete, with pixi": Case(
        "package_incomplete",
        f"$ADD --pypi {CTRANSLATE}; rm {SITE}/ctranslate2/_ext*.so",
        "import ctranslate2._ext",
        tool=PIXI,
    ),
    "CPU wheel on top": Case(
        "gpu_build_overwritten", f"{RUNTIME}; $ADD onnxruntime==1.23.2", HAS_PROVIDER
    ),
    "CPU wheel on top, in a uv project": Case(
        "gpu_build_overwritten",
        f"{RUNTIME}; $ADD onnxruntime==1.23.2",
        HAS_PROVIDER,
        tool=UV_PROJECT,
    ),
    "torchvision for another torch": Case(
        "built_for_other_framework",
        f"{TORCH} pillow; $ADD --no-deps torchvision==0.21.0",
        "import torchvision, torch; torchvision.ops.nms(torch.zeros(1, 4), torch.zeros(1), 0.5)",
    ),
    "JAX for the CPU": Case("cpu_only_build", "$ADD jax==0.4.25 jaxlib==0.4.25", HAS_JAX_PLUGIN),
    "JAX for the CPU, beside PyTorch for CUDA 13": Case(
        "cpu_only_build",
        f"{TORCH} jax==0.10.2",
        TORCH_KEEPS_ITS_CUDNN + "import jax_cuda13_plugin._versions",
    ),
    "TensorFlow for the CPU, in a uv project": Case(
        "cpu_only_build",
        "$ADD tensorflow-cpu==2.22.1",
        "import tensorflow; assert tensorflow.test.is_built_with_cuda()",
        tool=UV_PROJECT,
    ),
    "conda's JAX for the CPU, with micromamba": Case(
        "cpu_only_build", "$ADD 'jax<=0.10.2'", HAS_JAX_PLUGIN, "H100@570", MICROMAMBA
    ),
    "conda's JAX for the CPU, with pixi": Case(
        "cpu_only_build", "$ADD 'jax<=0.10.2'", HAS_JAX_PLUGIN, "H100@570", PIXI
    ),
    "cuDNN has dropped the GPU, in a uv project": Case(
        "package_fails",
        "$ADD 'tensorflow[and-cuda]==2.22.1'",
        CUDNN_SERVES_VOLTA,
        "V100@580",
        UV_PROJECT,
    ),
    "JAX for CUDA 13 on a V100": Case(
        "package_fails",
        "$ADD 'jax[cuda13]==0.10.2'",
        CUDNN_SERVES_VOLTA + HAS_JAX_PLUGIN,
        "V100@580",
    ),
    "CuPy for CUDA 13 on an older driver": Case(
        "package_fails",
        "$ADD 'cupy-cuda13x[ctk]==14.2.0'",
        CUPY_HAS_NVRTC_12,
        "H100@570",
    ),
    "CuPy for CUDA 13, in a uv project": Case(
        "package_fails",
        "$ADD 'cupy-cuda13x[ctk]==14.2.0'",
        CUPY_HAS_NVRTC_12,
        "V100@580",
        UV_PROJECT,
    ),
    "Triton's ptxas is too old": Case(
        "compiler_too_old", "$ADD triton==3.4.0", COMPILE_WITH_TRITON % 121, "GB10"
    ),
    "Triton refuses another ptxas": Case(
        "compiler_too_new",
        "$ADD triton==3.4.0; $ADD --target new 'nvidia-cuda-nvcc==13.0.*';"
        "export TRITON_PTXAS_PATH=$PWD/new/nvidia/cu13/bin/ptxas",
        COMPILE_WITH_TRITON % 90,
    ),
    "NVRTC is too old": Case(
        "compiler_too_old", "$ADD nvidia-cuda-nvrtc-cu12==12.4.127", NVRTC_KNOWS_120, "RTX 5090"
    ),
}


class NotMended(Exception):
    pass


def shell(lines, env, folder):
    """Returns the variables that the lines leave."""
    dump = f"{sys.executable} -c 'import json, os; print(json.dumps(dict(os.environ)))'"
    script = ["bash", "-c", f"set -e\n{{ {lines}\n}} >&2\ntest $? = 0\n{dump}"]
    done = subprocess.run(script, env=env, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise NotMended(f"{lines}: {done.stderr[-600:]}")
    return json.loads(done.stdout)


def take(case, folder):
    """Returns the command that has mended the case."""
    tool = case.tool
    prefix = folder / tool.prefix
    fake_driver(folder / "driver")
    env = {**os.environ, "V": str(prefix), "ADD": tool.add}
    env["CUPROBE_LIBCUDA"] = str(folder / "driver/libcuda.so.1")
    env["TRITON_CACHE_DIR"] = str(folder / "cache")
    for name in ["LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"]:
        env.pop(name, None)
    (folder / "proof.py").write_text(case.proof)

    def output_of(*command):
        return subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)

    def prove():
        return output_of(prefix / "bin/python", "proof.py")

    def faults():
        gpu = ["--gpu", case.gpu] if case.gpu else []
        report = json.loads(output_of(CLI, "check", tool.prefix, "--json", *gpu).stdout)
        return [
            each for each in report["causes"] + report["findings"] if each["severity"] != "note"
        ]

    def broken_pins():
        lines = output_of("uv", "pip", "check", "--python", prefix).stderr.splitlines()
        return {line for line in lines if " requires " in line}

    env = shell(f"{tool.make}\n{case.setup}", env, folder)
    if prove().returncode == 0:
        raise NotMended("it was not broken")
    before, broken_before = faults(), broken_pins()
    commands = [each["command"] for each in before if each["id"] == case.finding]
    if not commands or not commands[0]:
        raise NotMended(f"there is no such finding with a command: {before}")
    env = shell(tool.sync, shell(commands[0], env, folder), folder)

    proof = prove()
    # A package that could not be judged before may now turn out to need a JIT.
    others = {"package_needs_jit", *(each["id"] for each in before)} - {case.finding}
    left = [each for each in faults() if each["id"] not in others]
    harms = {
        f"it still fails with {proof.stderr[-400:]}": proof.returncode != 0,
        f"check finds {left}": left,
        "a pin is broken": broken_pins() - broken_before,
        "the library path has lost a folder": case.kept not in env.get("LD_LIBRARY_PATH", ""),
    }
    for harm, is_done in harms.items():
        if is_done:
            raise NotMended(f"after {commands[0]}, {harm}")
    return commands[0]


def main(root, *parts):
    names = [name for name in CASES if not parts or any(part in name for part in parts)]
    folder = Path(root).resolve() / f"case{os.getpid()}"
    failed = 0
    for name in names:
        start = time.monotonic()
        try:
            outcome = f"mended by {take(CASES[name], folder)}"
        except NotMended as error:
            outcome = f"FAILED: {error}"
            failed += 1
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        print(f"{name} ({time.monotonic() - start:.0f} s): {outcome}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return failed > 0 or not names


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
