"""Each message has a file in `messages` with all that is printed for it.

A scene is named after the finding that it shows, and after "__" comes what sets it apart. To accept
a change of wording, run these tests with CUPROBE_RENEW=1, and read the diff.
"""

import os
import re
from pathlib import Path

import pytest
import roots
import shapes
from harness import (
    NO_DRIVER,
    PLUGIN,
    SOURCE,
    cuprobe,
    fake_contexts,
    fake_driver,
    must,
    timeout_for,
    write,
)
from stand_ins import (
    Symlink,
    banner,
    distribution,
    image,
    install,
    library,
    program,
    rpath,
    runpath,
    site_packages,
)
from watching import steps, using, with_driver

pytestmark = pytest.mark.usefixtures("no_search_path")
EXPECTED = Path(__file__).parent / "messages"
SCENES = {}

# A made-up root cannot bring these about. Other tests look for their words.
WITHOUT_A_SCENE = {
    "device_node_forbidden",  # It takes a user who is not root.
    "libcuda_not_on_path",  # It takes a libcuda in one of this machine's own folders.
    "input_not_read",  # It takes a project of over 100,000 files.
}


class Stage:
    """A working folder with an empty virtual environment, and the commands to run in it."""

    def __init__(self, folder, lib, cgroup):
        self.folder, self.lib, self.cgroup = folder, lib, cgroup
        self.venv = write(folder / ".venv/pyvenv.cfg", "version = 3.12.0\n").parent

    def install(self, name, version, files, requires=()):
        install(self.venv, distribution(name, version, files, requires))

    def install_torch(self, version="2.9.1", cuda="13.0", targets=shapes.WIDE, more=()):
        files = {
            "torch/version.py": f"cuda = '{cuda}'\n",
            "torch/lib/libtorch_cuda.so": shapes.library(targets),
        }
        self.install("torch", version, {**files, **dict(more)})

    def file(self, *units):
        return write(self.folder / "libkernels.so", shapes.library(*units)).name

    def driver(self, *devices, **answers):
        return fake_driver(self.folder / "driver", *devices, **answers)

    def say(self, *arguments, env=None):
        env = {"HOME": self.folder, **(env or {})}
        done = cuprobe(*arguments, env=env, cwd=self.folder, exit=None)
        return done.stderr if arguments[0] == "run" else done.stdout

    def check(self, gpu, path=".venv", *options):
        return self.say("check", path, "--gpu", gpu, "--verbose", *options)

    def check_here(self, path=".venv", env=None):
        return self.say("check", path, "--verbose", env=env or self.driver())

    def doctor(self, *arguments, files=roots.SERVER, env=None):
        for name, text in files.items():
            write(self.folder / "root" / name, text)
        env = env or self.driver()
        return self.say("doctor", "--root", "root", "--verbose", *arguments, env=env)

    def run(self, *words, **variables):
        return self.say("run", *steps(*words), env=with_driver(**variables))


def scene(function):
    SCENES[function.__name__] = function
    return function


def add_machine(name, files=roots.SERVER, variables=None, **answers):
    def show(stage):
        timeout = timeout_for(answers.get("cuInit"))
        env = {**stage.driver(**answers), **(variables or {})}
        return stage.doctor(*timeout, files=files, env=env)

    SCENES[name] = show


# The machine.

for name, answer in {
    "no_devices": 100,
    "vgpu_not_licensed": 102,
    "loader_too_old": 227,
    "fabric_not_ready": 802,
    "fabric_not_ready__timeout": 919,
    "driver_mismatch": 803,
    "compat_unsupported_gpu": 804,
    "mps_unreachable": 805,
    "mps_call_failed": 806,
    "mps_not_ready": 807,
    "mps_full": 808,
    "mps_full__connections": 809,
    "driver_unknown_error": 999,
    "init_failed": 2,
    "driver_hang": "hang",
    "driver_crash": "crash",
}.items():
    add_machine(name, cuInit=answer)

for name, files in {
    "no_hardware": {"sys/bus/pci/devices/0000:00:01.0/vendor": "0x8086\n"},
    "no_kernel_module": roots.cards(roots.H100),
    "module_without_libcuda": roots.SERVER,
    "container_without_gpu": roots.CONTAINER,
    "no_libcuda": {"etc/hostname": ""},
    "wsl_1": {"proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft\n"},
}.items():
    add_machine(name, files, NO_DRIVER)

for name, (card, release, is_open) in {
    "gpu_dropped_by_driver": (roots.GTX_1050, "595.45", False),
    "gpu_newer_than_driver": (roots.RTX_5090, "550.54.15", True),
    "open_module_needed": (roots.RTX_5090, "570.153.02", False),
    "proprietary_module_needed": (roots.GTX_1050, "570.86", True),
}.items():
    add_machine(name, {**roots.cards(card), **roots.module(release, is_open)}, cuInit=100)

for name, (variable, value, answer) in {
    "visible_devices_repeats": ("CUDA_VISIBLE_DEVICES", "0,0", 101),
    "visible_devices_cut_short": ("CUDA_VISIBLE_DEVICES", "0,5", 0),
    "mig_instances_unused": ("CUDA_VISIBLE_DEVICES", "MIG-0a4b,MIG-77f1", 0),
    "device_order_invalid": ("CUDA_DEVICE_ORDER", "pci_bus_id", 101),
    "jit_forced": ("CUDA_FORCE_PTX_JIT", "1", 0),
    "jit_disabled": ("CUDA_DISABLE_PTX_JIT", "1", 0),
    "jit_cache_disabled": ("CUDA_CACHE_DISABLE", "1", 0),
    "jit_cache_not_writable": ("CUDA_CACHE_PATH", "/dev/null/cache", 0),
}.items():
    add_machine(name, variables={variable: value}, cuInit=answer)

WITHOUT_UVM = {path: text for path, text in roots.SERVER.items() if "uvm" not in path}
add_machine("visible_devices_hides_all", variables={"CUDA_VISIBLE_DEVICES": "3"}, masked=100)
add_machine("device_node_missing", WITHOUT_UVM, cuInit=999)
add_machine("mig_without_instance", {**roots.SERVER, f"{roots.MIG}/gi1/access": ""}, cuInit=100)
add_machine("docker_without_gpu", {**roots.SERVER, "usr/bin/dockerd": ""})
add_machine("wsl_driver_shadowed", roots.WSL, cuInit=100)
add_machine("wsl_container_outdated", {**roots.WSL, **roots.CONTAINER}, cuInit=500)
add_machine("libcuda_stub", stub=True)
add_machine("compute_prohibited", devices=[{"attributes": {"20": 2}}])


@scene
def device_node_blocked(stage, files=roots.SERVER):
    env = {**stage.driver(cuInit=100), **stage.cgroup, "DENIED": "/dev/nvidia"}
    return stage.doctor(files=files, env=env)


@scene
def container_lost_gpu(stage):
    return device_node_blocked(stage, {**roots.SERVER, **roots.CONTAINER})


@scene
def libcuda_empty(stage, content=b""):
    return stage.doctor(env={"CUPROBE_LIBCUDA": write(stage.folder / "libcuda.so.1", content)})


@scene
def libcuda_wrong_architecture(stage):
    elf = PLUGIN.read_bytes()
    return libcuda_empty(stage, elf[:18] + b"\x15\0" + elf[20:])


@scene
def libcuda_unloadable(stage):
    return libcuda_empty(stage, PLUGIN.read_bytes())


@scene
def libcuda_shadowed(stage):
    folders = [fake_driver(stage.folder / name)["LD_LIBRARY_PATH"] for name in ["first", "second"]]
    return stage.doctor(env={"LD_LIBRARY_PATH": ":".join(folders)})


@scene
def libcuda_stub_unversioned(stage):
    stubs = Path(fake_driver(stage.folder / "stubs", stub=True)["LD_LIBRARY_PATH"])
    (stubs / "libcuda.so.1").rename(stubs / "libcuda.so")
    return stage.doctor(env={"LD_LIBRARY_PATH": f"{stubs}:{stage.driver()['LD_LIBRARY_PATH']}"})


@scene
def compat_in_use(stage, branches="570, 580"):
    env = fake_driver(stage.folder / "compat")
    link, file = (stage.folder / "compat" / name for name in ["libcuda.so.1", "libcuda.so.590.44"])
    note = write(stage.folder / "note", f'{{"Driver": [{branches}]}}')
    must("objcopy", f"--add-section=.note.cuda.fwd_compatibility={note}", link, file)
    link.unlink()
    link.symlink_to(file)
    return stage.doctor(env=env)


@scene
def compat_mismatch(stage):
    return compat_in_use(stage, "535, 550")


@scene
def context_failed(stage):
    return stage.say("doctor", env=fake_contexts(stage.folder / "driver", (46, {})))


@scene
def no_memory_pools(stage):
    return stage.doctor(env=stage.driver([{"attributes": {"115": 0}}]))


@scene
def jit_compiler_missing(stage):
    env = stage.driver()
    (stage.folder / "driver/libnvidia-ptxjitcompiler.so.1").unlink()
    return stage.check_here(stage.file("compute_80"), env)


@scene
def compute_prohibited__check(stage):
    return stage.check_here(stage.file("sm_90"), stage.driver([{"attributes": {"20": 2}}]))


# What there is to judge, and device code.


@scene
def no_gpu(stage):
    return stage.check_here(stage.file("sm_90"), NO_DRIVER)


@scene
def no_device_code(stage):
    return stage.check("H100")


for name, (gpu, units) in {
    "fails": ("H100", ["sm_80"]),
    "fails__old_driver": ("H100@550", ["sm_90"]),
    "fails__stale_object": ("H100", [shapes.WIDE, "sm_80"]),
    "needs_jit": ("H100", ["compute_80"]),
}.items():

    def in_a_program(stage, gpu=gpu, units=units):
        return stage.check(gpu, stage.file(*units))

    def in_a_package(stage, gpu=gpu, units=units):
        stage.install("fast", "1.0", {"fast/_C.so": shapes.library(*units)})
        return stage.check(gpu)

    SCENES |= {f"program_{name}": in_a_program, f"package_{name}": in_a_package}


@scene
def package_limited(stage):
    files = {"fast/_C.so": shapes.library(shapes.WIDE), "fast/hopper.so": shapes.library("sm_90a")}
    stage.install("fast", "1.0", files)
    return stage.check("A100")


@scene
def package_fails__torch(stage):
    nccl = shapes.library(shapes.WIDE, soname="libnccl.so.2")
    stage.install("nvidia-nccl-cu13", "2.28.3", {"nvidia/nccl/lib/libnccl.so.2": nccl})
    files = {"torch/version.py": "cuda = '13.0'\n", "torch/k.so": shapes.library(shapes.WIDE)}
    stage.install("torch", "2.9.1", files, ["nvidia-nccl-cu13==2.28.3"])
    return stage.check("RTX 3090@570")


@scene
def program_limited(stage):
    file = stage.file(shapes.WIDE, shapes.WIDE, "sm_80", "sm_100f")
    return stage.check("H100", file, "--allow-partial")


@scene
def program_unknown(stage):
    write(
        stage.folder / "app.debug", (SOURCE / "tests/fixtures/samples/link/debug_only").read_bytes()
    )
    return stage.check("H100", "app.debug")


@scene
def package_unknown(stage):
    stage.install("kernels", "1.0", {"kernels/k.fatbin": shapes.container("sm_80")})
    return stage.check("H100")


# Packages, and the libraries and compilers that they use.


@scene
def cpu_only_build(stage):
    stage.install("torch", "2.9.1+cpu", {"torch/lib/libtorch_cpu.so": stage.lib("cpu.so")})
    return stage.check("H100@580")


@scene
def gpu_build_overwritten(stage):
    large = stage.lib("core.so", defines=[f"call{number}" for number in range(300)])
    stage.install("rt-gpu", "1.0", {"rt/core.so": large, "rt/cuda.so": shapes.library("sm_90")})
    stage.install("rt", "1.0", {"rt/core.so": stage.lib("core.so")})
    return stage.check("H100")


@scene
def built_for_other_framework(stage):
    old, new = (stage.lib("libc10.so", defines=[f"_ZN3c104stepE{type}"]) for type in "il")
    stage.install_torch(more={"torch/lib/libc10.so": new})
    module = stage.lib("_C.so", calls=["_ZN3c104stepEi"], needs=[old], device_code=True)
    stage.install("fast", "1.0", {"fast/_C.so": module}, ["torch==2.8.0"])
    return stage.check("H100")


@scene
def built_for_other_framework__jax(stage):
    stage.install("jaxlib", "0.10.2", {"jaxlib/_jax.so": stage.lib("_jax.so")})
    stage.install("jax-cuda13-plugin", "0.12.1", {"plugin/k.so": shapes.library("sm_90")})
    return stage.check("H100")


@scene
def no_build_for_this_cuda(stage):
    stage.install_torch()
    files = {f"quant/libquant_cuda{cuda}.so": shapes.library("sm_90") for cuda in [126, 128]}
    stage.install("quant", "0.45", files, ["torch"])
    return stage.check("H100")


def install_a_user_of(stage, provider, call="cublasCreate", *flags):
    module = stage.lib("_C.so", *flags, calls=[call], needs=[provider], device_code=True)
    stage.install("fast", "1.0", {"fast/_C.so": module})


def install_cublas(stage, *calls):
    cublas = stage.lib("libcublas.so.11", defines=calls)
    stage.install("nvidia-cublas-cu11", "11.11.3.6", {"nvidia/cublas/lib/libcublas.so.11": cublas})
    return cublas


@scene
def library_missing(stage):
    install_a_user_of(stage, stage.lib("libcublas.so.11", defines=["cublasCreate"]))
    return stage.check_here()


@scene
def library_missing__elsewhere(stage):
    library_missing(stage)
    return stage.check("H100")


@scene
def library_out_of_reach(stage):
    install_a_user_of(stage, install_cublas(stage, "cublasCreate"))
    return stage.check_here()


@scene
def library_mismatch(stage):
    install_cublas(stage, "cublasCreate")
    newer = stage.lib("libcublas.so.11", defines=["cublasNewCall"])
    install_a_user_of(stage, newer, "cublasNewCall", runpath("$ORIGIN/../nvidia/cublas/lib"))
    return stage.check("H100")


@scene
def library_mismatch__variable(stage):
    own = install_cublas(stage, "cublasNewCall")
    install_a_user_of(stage, own, "cublasNewCall", runpath("$ORIGIN/../nvidia/cublas/lib"))
    older = library(stage.folder / "toolkit/libcublas.so.11", defines=["cublasCreate"])
    path = f"{older.parent}:{stage.driver()['LD_LIBRARY_PATH']}"
    return stage.check_here(env={"LD_LIBRARY_PATH": path})


@scene
def package_incomplete(stage):
    stage.install("fast", "1.0", dict.fromkeys(["fast/a.so", "fast/b.so"], shapes.library("sm_90")))
    (site_packages(stage.venv) / "fast/b.so").unlink()
    return stage.check("H100")


@scene
def file_claimed_twice(stage):
    for name, version in [("nvidia-nccl-cu12", "2.27.3"), ("nvidia-nccl-cu11", "2.14.3")]:
        nccl = stage.lib("libnccl.so.2", defines=[f"call{n}" for n in range(int(version[2:4]) * 9)])
        stage.install(name, version, {"nvidia/nccl/lib/libnccl.so.2": nccl})
    stage.install("fast", "1.0", {"fast/_C.so": shapes.library("sm_90")}, ["nvidia-nccl-cu12"])
    return stage.check("H100")


@scene
def metadata_damaged(stage):
    stage.install("fast", "1.0", {"fast/_C.so": shapes.library("sm_90")})
    write(site_packages(stage.venv) / "fast-1.0.dist-info/RECORD", b"\0\1 rubbish")
    return stage.check("H100")


@scene
def compiler_too_old(stage):
    ptxas = program(stage.folder / "built/ptxas", source=banner("12.8.93"))
    stage.install("triton", "3.5.0", {"triton/backends/nvidia/bin/ptxas": ptxas})
    return stage.check("GB10")


@scene
def compiler_too_new(stage):
    nvrtc = stage.lib("libnvrtc.so.13", source=banner("13.0.88"))
    stage.install("nvidia-cuda-nvrtc", "13.0.88", {"nvidia/cu13/lib/libnvrtc.so.13": nvrtc})
    return stage.check("V100")


@scene
def nvcc_mismatch(stage):
    cudart = stage.lib("libcudart.so.12")
    core = stage.lib("libtorch_cuda.so", runpath("$ORIGIN"), needs=[cudart], device_code=True)
    stage.install(
        "torch", "2.7.0", {"torch/libtorch_cuda.so": core, "torch/libcudart.so.12": cudart}
    )
    write(stage.folder / "toolkit/nvcc", "#!/bin/sh\nexit 1")
    program(stage.folder / "toolkit/ptxas", source=banner("13.0.88"))
    env = {**stage.driver(), "PATH": stage.folder / "toolkit"}
    return stage.say("doctor", ".venv", "--verbose", env=env)


# Images.


@scene
def image_for_other_processor(stage):
    image(stage.folder / "image.tar", {"etc/motd": "hello"}, architecture="amd64")
    return stage.check("GH200", "image.tar")


@scene
def image_needs_newer_driver(stage):
    files = {"app/k.so": shapes.library("sm_90-12.0")}
    image(stage.folder / "image.tar", files, ["NVIDIA_REQUIRE_CUDA=cuda>=13.0"], "amd64")
    return stage.check("RTX 4090@570", "image.tar")


@scene
def image_uses_compat(stage):
    note = r'const char note[] = "{\"driver\":[535,570]}";'
    libcuda = stage.lib("libcuda.so.580.65.06", soname="libcuda.so.1", source=note)
    files = {
        "app/k.so": shapes.library("sm_90"),
        f"usr/local/cuda-13.0/compat/{libcuda.name}": libcuda,
        "usr/local/cuda": Symlink("cuda-13.0"),
    }
    image(stage.folder / "image.tar", files, architecture="amd64")
    return stage.check("H100@570", "image.tar")


# Programs.


@scene
def program_library_missing(stage):
    program(stage.folder / "app", needs=[stage.lib("libkernels.so")], device_code=True)
    return stage.check_here("app")


@scene
def program_loads_other_libcuda(stage):
    fake_driver(stage.folder / "own")
    program(stage.folder / "app", rpath(stage.folder / "own"), device_code=True)
    return stage.doctor("app")


@scene
def program_loads_stub(stage):
    fake_driver(stage.folder / "stubs", stub=True)
    program(stage.folder / "app", rpath(stage.folder / "stubs"), device_code=True)
    return stage.doctor("app")


@scene
def no_cuda_in_program(stage):
    program(stage.folder / "app")
    return stage.doctor("app")


@scene
def program_compiles_at_run_time(stage):
    nvrtc = library(stage.folder / "libnvrtc.so.13")
    program(stage.folder / "app", runpath("$ORIGIN"), needs=[nvrtc])
    return stage.doctor("app")


# Watched runs.


@scene
def program_fails__run(stage):
    return stage.run(*using("sm_80", "_Z12stale_kernelPf", 209))


@scene
def library_missing__run(stage):
    return stage.run("try=libcudnn.so.7", "fail")


@scene
def library_unloadable(stage):
    needs = [library(stage.folder / "libnccl.so.2")]
    module = library(stage.folder / "_C.so", runpath("$ORIGIN"), calls=["helper"], needs=needs)
    return stage.run(f"try={module}", "fail")


@scene
def device_number_past_mask(stage):
    return stage.run("device=3", CUDA_VISIBLE_DEVICES=3)


def message_in(text, id, folder):
    """The message's headline and the lines under it, without the names of scratch folders."""
    message = re.search(rf"^\w+\[{id}\]: .*\n(  .*\n)*", text, re.M)
    assert message, text
    return re.sub(r"/\S*/tmp\w{8}/", "/built/", message[0].replace(str(folder), "/project"))


@pytest.mark.parametrize("name", SCENES)
def test_a_message_is_what_its_file_holds(name, tmp_path, lib, cgroup):
    if name.startswith(("jit_compiler_missing", "libcuda_shadowed")) and roots.HAS_DRIVER:
        pytest.skip("this machine's own driver would be part of the scene")
    text = SCENES[name](Stage(tmp_path, lib, cgroup))
    message = message_in(text, name.split("__")[0], tmp_path)
    if os.environ.get("CUPROBE_RENEW"):
        write(EXPECTED / f"{name}.txt", message)
    assert message == (EXPECTED / f"{name}.txt").read_text()
    assert len(message.splitlines()[0]) <= 160


def test_every_finding_has_a_scene_and_every_file_too():
    table = (SOURCE / "src/core/doctor/findings.inc").read_text()
    ids = set(re.findall(r"^CUPROBE_FINDING\((\w+)", table, re.M))
    assert ids - {name.split("__")[0] for name in SCENES} == WITHOUT_A_SCENE
    assert {path.stem for path in EXPECTED.iterdir()} == set(SCENES)
