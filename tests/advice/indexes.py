"""Stand-ins for PyPI and for PyTorch's indexes, as folders that pip and uv can install from.

Each wheel has the real one's requirements, sonames and GPU targets, and a few kilobytes of code.
"""

import functools
import struct
import tempfile
from pathlib import Path

from harness import write
from shapes import HEADER_BYTES, container
from stand_ins import banner, distribution, library, program, rpath, runpath, wheel

REAL_ROOT = "https://download.pytorch.org/whl"

SINCE_MAXWELL = (50, 60, 70, 75, 80, 90)
SINCE_VOLTA = (70, 75, 80, 90, 100, 120)
SINCE_TURING = (75, 80, 90, 100, 120)
EVERY_GPU = (50, 60, *SINCE_VOLTA)

# Each release of torch, with its torchvision, the CUDA of its wheel on PyPI, and its own indexes.
TORCH_RELEASES = {
    "2.6.0": ("0.21.0", "cu124", "cu126"),
    "2.7.1": ("0.22.1", "cu126", "cu126 cu128"),
    "2.8.0": ("0.23.0", "cu128", "cu126 cu128"),
    "2.9.1": ("0.24.1", "cu128", "cpu cu126 cu128 cu130"),
    "2.10.0": ("0.25.0", "cu128", "cu126 cu128 cu130"),
    "2.11.0": ("0.26.0", "cu130", "cu126 cu128 cu130"),
    "2.14.1": ("0.29.1", "cu130", "cu126 cu130 cu132"),
    "2.15.0": ("0.29.2", "cu132", "cu130 cu132"),
    "2.16.0": ("0.29.2", "cu132", "cpu cu132"),
}
CUDNN_PARTS = "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled"


def release_of(version):
    return tuple(map(int, version.split(".")))


def fatbin(targets, cuda):
    """One unit with a cubin for each target. They are one fixture, with other numbers."""
    arch_offset = 28
    model = container("sm_90-13.0" if cuda >= 13 else "sm_52-12.4")
    entries = b""
    for target in targets:
        entry = bytearray(model[HEADER_BYTES:])
        struct.pack_into("<I", entry, arch_offset, target)
        entries += entry
    return model[:8] + struct.pack("<Q", len(entries)) + entries


@functools.cache
def built(soname, *flags, targets=(), cuda=12, needs=(), defines=(), calls=(), source=""):
    """The bytes of a library. What it `calls` comes from the first library that it `needs`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if targets:
            code = write(folder / "code", fatbin(targets, cuda))
            source += f'__asm__(".section .nv_fatbin,\\"a\\"\\n.incbin \\"{code}\\"\\n.text");'
        others = [write(folder / name, built(name, defines=calls)) for name in needs]
        parts = {"needs": others, "defines": defines, "calls": calls, "source": source}
        return library(folder / soname, *flags, **parts).read_bytes()


def ptxas(release):
    with tempfile.TemporaryDirectory() as scratch:
        return program(Path(scratch) / "ptxas", source=banner(release)).read_bytes()


def publish(index, name, version, files=None, requires=(), extras=(), python="3.9"):
    stem = f"{name.replace('-', '_')}-{version}"
    members = distribution(name, version, files or {}, requires)
    members[f"{stem}.dist-info/METADATA"] += f"Requires-Python: >={python}\n" + "".join(
        f"Provides-Extra: {extra}\n" for extra in extras
    )
    tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    members[f"{stem}.dist-info/WHEEL"] = tags
    members[f"{stem}.dist-info/RECORD"] += "".join(
        f"{stem}.dist-info/{each},,\n" for each in ["METADATA", "WHEEL", "RECORD"]
    )
    folder = wheel(write(index / name / f"{stem}-py3-none-any.whl"), members).parent
    links = [f'<a href="{each.name}">{each.name}</a>' for each in folder.glob("*.whl")]
    write(folder / "index.html", "\n".join(links))


def cudnn_files(targets, cuda):
    names = ["libcudnn.so.9", *(f"libcudnn_{part}.so.9" for part in CUDNN_PARTS.split())]
    files = {name: built(name, runpath("$ORIGIN")) for name in names}
    files["libcudnn_ops.so.9"] = built("libcudnn_ops.so.9", targets=targets, cuda=cuda)
    # Only its size shows which of two wheels wrote a file last.
    return {name: content + bytes(cuda) for name, content in files.items()}


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def publish_library(index, name, version, folder, soname, **parts):
    publish(index, name, version, {f"nvidia/{folder}/lib/{soname}": built(soname, **parts)})


def publish_what_torch_needs(index):
    for version, targets, cuda in [
        ("9.10.2.21", EVERY_GPU, 12),
        ("9.29.0.40", SINCE_TURING, 12),
        ("9.29.0.40", SINCE_TURING, 13),
    ]:
        files = under("nvidia/cudnn/lib", cudnn_files(targets, cuda))
        publish(index, f"nvidia-cudnn-cu{cuda}", version, files)
    for version in ["12.6.4", "12.9.1"]:
        publish_library(index, "nvidia-cublas-cu12", version, "cublas", "libcublas.so.12")
    publish_library(index, "nvidia-cublas", "13.1.0", "cu13", "libcublas.so.13")
    for version, pin in [
        ("12.6.3", "nvidia-cublas-cu12==12.6.4.*"),
        ("13.0.2", "nvidia-cublas<14"),
    ]:
        requires = [f'{pin}; extra == "cublas"']
        publish(index, "cuda-toolkit", version, requires=requires, extras=["cublas"])
    for version in ["1.26.4", "2.3.0"]:
        publish(index, "numpy", version)


def torch_files(version, build):
    files = {"torch/lib/libtorch_cpu.so": built("libtorch_cpu.so", defines=(symbol_of(version),))}
    if build == "cpu":
        return {**files, "torch/version.py": "cuda = None\n"}
    cuda = int(build[2:4])
    targets = SINCE_MAXWELL if build <= "cu126" else SINCE_TURING
    if build == "cu128" and (2, 8) <= release_of(version) < (2, 11):
        targets = SINCE_VOLTA
    needs = ("libcudnn.so.9", f"libcublas.so.{cuda}")
    files["torch/lib/libtorch_cuda.so"] = built(
        "libtorch_cuda.so", targets=targets, cuda=cuda, needs=needs
    )
    return {**files, "torch/version.py": f"cuda = '{cuda}.{build[4]}'\n"}


def symbol_of(version):
    """A function of PyTorch's C++ interface that only this series of releases has."""
    return f"_ZN3c103v{release_of(version)[1]:02}Ev"


def torch_requirements(version, build):
    if build == "cpu":
        return []
    if build >= "cu130":
        return ["nvidia-cudnn-cu13==9.29.0.40", "cuda-toolkit[cublas]==13.0.2"]
    has_toolkit = release_of(version) >= (2, 11)
    cublas = "cuda-toolkit[cublas]==12.6.3" if has_toolkit else "nvidia-cublas-cu12==12.6.4"
    return ["nvidia-cudnn-cu12==9.10.2.21", cublas]


def publish_torch(root, version, vision, on_pypi, builds):
    release = release_of(version)
    python = "3.11" if release >= (2, 15) else "3.10" if release >= (2, 9) else "3.9"
    places = [(root / "pypi", on_pypi, ""), *((root / b, b, f"+{b}") for b in builds.split())]
    for index, build, label in places:
        files, requires = torch_files(version, build), torch_requirements(version, build)
        publish(index, "torch", version + label, files, requires, python=python)
        pin = "torch>=2.14.0" if release >= (2, 14) else f"torch=={version}"
        files = {"torchvision/version.py": f"__version__ = '{vision}+{build}'\n"}
        publish(index, "torchvision", vision + label, files, [pin, "numpy"], python=python)
        # The last torchaudio requires no torch, and serves every later one.
        if release <= (2, 11, 0):
            requires = [pin] if release < (2, 11) else []
            publish(index, "torchaudio", version + label, {"torchaudio/a.py": ""}, requires)


def publish_add_ons(index):
    for name, version, torch, cuda in [
        ("attention", "1.0", "2.8.0", 12),
        ("attention", "2.0", "2.9.1", 12),
        ("attention", "3.0", "2.10.0", 12),
    ]:
        needs = ("libtorch_cpu.so", f"libcublas.so.{cuda}")
        module = built("_C.so", targets=EVERY_GPU, needs=needs, calls=(symbol_of(torch),))
        publish(index, name, version, {f"{name}/_C.so": module}, [f"torch=={torch}"])
    module = built("_C.so", targets=EVERY_GPU, needs=("libtorch_cpu.so", "libcublas.so.12"))
    publish(index, "for-cuda-12", "1.0", {"for_cuda_12/_C.so": module}, ["torch"])
    for name, requirement in [
        ("bounded", "torch>=2.6,<2.9"),
        ("compatible", "torch~=2.8.0"),
        ("conditional", 'torch==2.8.0; python_version >= "3"'),
        ("newest-only", "torch>=2.15"),
        ("old-numpy", "numpy<2"),
        ("old-vision", "torchvision<0.26"),
        ("old-cublas", "nvidia-cublas-cu12<12.9"),
        ("new-cudnn", "nvidia-cudnn-cu12>=9.20"),
        ("transcriber", "onnxruntime"),
    ]:
        publish(index, name, "1.0", requires=[requirement])


def publish_user(index, name, needs, *flags, requires=(), extras=(), **parts):
    """A package whose one module has code for every GPU."""
    parts = {"targets": EVERY_GPU, "needs": tuple(needs.split()), **parts}
    files = {f"{name.replace('-', '_')}/core.so": built("core.so", *flags, **parts)}
    publish(index, name, "1.0", files, requires, extras)


def publish_users_of_libraries(index):
    # The next CUDA's cuBLAS will have the same name, and cuDSS has changed its soname.
    publish_library(index, "nvidia-cublas", "14.0.0", "cu14", "libcublas.so.14")
    publish_library(index, "nvidia-cudss-cu12", "0.7.1", "cu12", "libcudss.so.0")
    publish_library(index, "nvidia-cudss-cu12", "1.0.0", "cu12", "libcudss.so.1")
    publish_library(index, "nvidia-cusparselt-cu13", "0.8.1", "cu13", "libcusparseLt.so.0")
    files = {"nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so.4": built("libnvvm.so.4")}
    files["nvidia/cuda_nvcc/bin/ptxas"] = ptxas("12.9.86")
    publish(index, "nvidia-cuda-nvcc-cu12", "12.9.86", files)
    publish_library(index, "nvidia-cublas-cu11", "11.11.3", "cublas", "libcublas.so.11")
    for cuda, version in [(11, "11.4.1"), (12, "11.7.5")]:
        publish_library(
            index, f"nvidia-cusolver-cu{cuda}", version, "cusolver", "libcusolver.so.11"
        )
        publish_library(index, f"nvidia-cudnn-cu{cuda}", "8.9.7", "cudnn", "libcudnn.so.8")
    for name, needs in [
        ("blas", "libcublas.so.12"),
        ("blas-13", "libcublas.so.13"),
        ("dnn", "libcudnn.so.9"),
        ("dss", "libcudss.so.0 libcublas.so.12"),
        ("sparse-13", "libcusparseLt.so.0 libcublas.so.13"),
        ("nvvm", "libnvvm.so.4 libcublas.so.12"),
        ("solver-11", "libcusolver.so.11 libcublas.so.11"),
    ]:
        publish_user(index, name, needs)

    for name, version, defines in [
        ("nvidia-nccl-cu11", "2.14.3", ("ncclAllReduce",)),
        ("nvidia-nccl-cu12", "2.18.1", ("ncclAllReduce",)),
        ("nvidia-nccl-cu12", "2.27.3", ("ncclAllReduce", "ncclMemFree", *"abcdefgh")),
    ]:
        publish_library(index, name, version, "nccl", "libnccl.so.2", defines=defines)
    to_nccl = runpath("$ORIGIN/../nvidia/nccl/lib")
    parts = {"calls": ("ncclMemFree",), "requires": ["nvidia-nccl-cu12"]}
    publish_user(index, "collective", "libnccl.so.2", to_nccl, **parts)

    for version in ["12.4.127", "12.9.86"]:
        name, source = "nvidia-cuda-nvrtc-cu12", banner(version)
        publish_library(index, name, version, "cuda_nvrtc", "libnvrtc.so.12", source=source)
    to_nvrtc = rpath("$ORIGIN/../nvidia/cuda_nvrtc/lib")
    publish_user(index, "jit", "libnvrtc.so.12", to_nvrtc, requires=["nvidia-cuda-nvrtc-cu12"])
    pin = 'nvidia-cuda-nvrtc-cu12==12.4.127.*; extra == "nvrtc"'
    publish(index, "cuda-toolkit", "12.4.1", requires=[pin], extras=["nvrtc"])
    publish_user(index, "pinned-jit", "libnvrtc.so.12", to_nvrtc, requires=["cuda-toolkit[nvrtc]"])
    publish(index, "triton", "3.4.0", {"triton/backends/nvidia/bin/ptxas": ptxas("12.8.93")})


def publish_frameworks(index):
    wheels = {12: ["nvidia-cublas-cu12", "nvidia-cudnn-cu12>=9.8,<10"]}
    wheels[13] = ["nvidia-cublas<14", "nvidia-cudnn-cu13"]

    requires = ["jaxlib==0.10.2"]
    for cuda, targets in [(12, EVERY_GPU), (13, SINCE_TURING)]:
        plugin = f"jax-cuda{cuda}-plugin"
        requires.append(f'{plugin}[with-cuda]==0.10.2; extra == "cuda{cuda}"')
        files = {f"jax_cuda{cuda}/cuda_plugin.so": built("p.so", targets=targets, cuda=cuda)}
        listed = [f'{each}; extra == "with-cuda"' for each in wheels[cuda]]
        publish(index, plugin, "0.10.2", files, listed, ["with-cuda"])
    publish(index, "jax", "0.10.2", requires=requires, extras=["cuda12", "cuda13"])
    publish(index, "jaxlib", "0.10.2", {"jaxlib/xla.so": built("xla.so")})

    listed = [f'{each}; extra == "and-cuda"' for each in wheels[12]]
    files = {"tensorflow/libtensorflow_cc.so.2": built("libtensorflow_cc.so.2", targets=EVERY_GPU)}
    files["tensorflow/python/platform/build_info.py"] = (
        "build_info = collections.OrderedDict([('cuda_version', '12.5.1'), ('cudnn_version', '9')])"
    )
    publish(index, "tensorflow", "2.20.0", files, listed, ["and-cuda"])
    files = {"tensorflow/libtensorflow_cc.so.2": built("libtensorflow_cc.so.2")}
    publish(index, "tensorflow-cpu", "2.20.0", files)

    module = "onnxruntime/capi/onnxruntime_pybind11_state.so"
    publish(index, "onnxruntime", "1.23.2", {module: built("state.so")})
    files = {module: built("state.so", targets=EVERY_GPU)}
    files["onnxruntime/capi/libonnxruntime_providers_cuda.so"] = built("p.so", targets=EVERY_GPU)
    publish(index, "onnxruntime-gpu", "1.23.2", files)


def publish_everything(root):
    for version, row in TORCH_RELEASES.items():
        publish_torch(root, version, *row)
    for index in list(root.iterdir()):
        publish_what_torch_needs(index)
    publish_add_ons(root / "pypi")
    publish_users_of_libraries(root / "pypi")
    publish_frameworks(root / "pypi")
    return root
