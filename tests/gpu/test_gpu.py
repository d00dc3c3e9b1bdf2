"""Our answers against a real GPU and its driver."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    FIND_CUPROBE,
    FIXTURES,
    LINK_CUPROBE,
    NVCC,
    PROGRAMS,
    SOURCE,
    cuprobe,
    document,
    must,
    needs_nvcc,
    nvcc,
    run,
)

HERE = Path(__file__).parent
MACHINE = document("devices")
GPU = MACHINE["devices"][0] if MACHINE["devices"] else {"compute_capability": "0.0"}
SM = GPU["compute_capability"].replace(".", "")
TORCH = importlib.util.find_spec("torch")
SETTINGS = [{}, {"CUDA_DISABLE_PTX_JIT": 1}, {"CUDA_FORCE_PTX_JIT": 1}]

pytestmark = pytest.mark.skipif(
    not MACHINE["devices"], reason=f"no GPU: {MACHINE['driver']['reason']}"
)
needs_torch = pytest.mark.skipif(not TORCH, reason="PyTorch is not installed")


@pytest.fixture(autouse=True)
def no_jit_cache(monkeypatch, plain_environment):
    monkeypatch.setenv("CUDA_CACHE_DISABLE", "1")


def runtimes():
    """The fixture programs need libcudart 12 or 13, from a toolkit or from wheels."""
    roots = [Path(NVCC).parents[1]] if NVCC else []
    roots += [Path(folder) / "nvidia" for folder in sys.path]
    folders = {str(file.parent) for root in roots for file in root.rglob("libcudart.so.1?")}
    return {"LD_LIBRARY_PATH": ":".join([*folders, os.environ.get("LD_LIBRARY_PATH", "")])}


def check_against_launch(program, env):
    def launch(**more):
        done = run(program, env={**env, **more})
        if done.returncode == 127:
            pytest.skip(done.stderr.strip())
        return done.stdout.split()

    for setting in SETTINGS:
        codes = launch(**setting)
        result = document("check", program, env=setting, exit=None)["results"][0]
        if result["units"]["fails"]:
            assert str(result["cuda_error"]) in codes, setting
        else:
            assert set(codes) == {"0"}, setting
            needs_jit = set(launch(**setting | SETTINGS[1])) != {"0"}
            assert result["verdict"] == ("jit" if needs_jit else "native"), setting


@pytest.mark.parametrize("program", sorted(PROGRAMS.iterdir()), ids=lambda path: path.name)
def test_a_fixture_program_ends_as_we_say(program):
    check_against_launch(program, runtimes())


@needs_nvcc
@pytest.mark.parametrize("code", [f"sm_{SM}", "sm_75", "compute_75"])
def test_dynamic_parallelism_ends_as_we_say(tmp_path, code):
    target = f"-gencode=arch=compute_{code.split('_')[1]},code={code}"
    sources = [FIXTURES / "programs/src/main.cpp", HERE / "nested_launch.cu"]
    check_against_launch(nvcc(tmp_path / "app", *sources, "-rdc=true", target), {})


@needs_nvcc
@pytest.mark.parametrize("name", ["concat.o", "concat_with_ptx.o", "default.o"])
def test_what_a_later_toolkit_built_ends_as_we_say(tmp_path, name):
    sources = [FIXTURES / "programs/src/main.cpp", FIXTURES / "samples/13.5" / name]
    check_against_launch(nvcc(tmp_path / "app", *sources), {})


@needs_nvcc
@pytest.mark.skipif(0 < int(SM) < 80, reason="needs a GPU newer than nvcc's default")
@pytest.mark.parametrize(
    "flags, words, exit",
    [
        ([], "running via PTX JIT]", 0),
        ([f"-arch=sm_{SM}"], f"[compiled for sm_{SM}]", 0),
        (["-gencode=arch=compute_75,code=sm_75"], "[ERROR: compiled for sm_75", 1),
    ],
)
def test_the_example_agrees_with_its_own_launch(tmp_path, flags, words, exit):
    program = nvcc(tmp_path / "app", SOURCE / "examples/benchmark.cu", *flags, *LINK_CUPROBE)
    done = run(program, env=FIND_CUPROBE)
    print(done.stdout)
    assert words in done.stdout
    assert done.returncode == exit


@needs_nvcc
def test_each_field_agrees_with_the_runtime(tmp_path):
    theirs = json.loads(must(nvcc(tmp_path / "record", HERE / "runtime_record.cu")))
    modes = ["shared", "exclusive_thread", "prohibited", "exclusive_process"]
    theirs["compute_mode"] = modes[theirs["compute_mode"]]
    assert {key: GPU[key] for key in theirs} == theirs


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="nvidia-smi is not on PATH")
def test_identity_agrees_with_nvidia_smi():
    fields = "name,compute_cap,clocks.max.memory,pci.bus_id"
    row = must(
        "nvidia-smi", f"--id={GPU['uuid']}", f"--query-gpu={fields}", "--format=csv,noheader"
    )
    name, capability, clock, bus = row.strip().split(", ")
    assert (name, capability) == (GPU["name"], GPU["compute_capability"])
    assert clock == f"{GPU['memory_clock_khz'] // 1000} MHz"
    assert bus.lower().endswith(GPU["pci_bus_id"].lower())


def test_a_fork_can_use_cuda_after_the_isolated_probe():
    script = """if True:
        import ctypes, os, probe
        assert probe.probe()["devices"]
        if os.fork() == 0:
            os._exit(ctypes.CDLL("libcuda.so.1").cuInit(0))
        assert os.wait()[1] == 0
        assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
        assert probe.probe()["devices"]
    """
    must(sys.executable, "-B", "-c", script, env=FIND_CUPROBE, cwd=SOURCE / "examples")


@pytest.mark.parametrize(
    "name, value, id",
    [
        *[
            ("CUDA_VISIBLE_DEVICES", mask, "visible_devices_hides_all")
            for mask in ["", "-1", "99", "all", '"0"']
        ],
        ("CUDA_VISIBLE_DEVICES", "0,0", "visible_devices_repeats"),
        ("CUDA_VISIBLE_DEVICES", "0,99", "visible_devices_cut_short"),
        ("CUDA_DEVICE_ORDER", "PCI_BUS", "device_order_invalid"),
    ],
)
def test_a_bad_variable_is_diagnosed(name, value, id):
    assert document("doctor", env={name: value}, exit=None)["findings"][0]["id"] == id


def test_a_libcuda_of_the_modules_own_release_is_no_compat_library():
    release = Path("/sys/module/nvidia/version").read_text().strip()
    if not Path(MACHINE["driver"]["path"]).resolve().name.endswith(release):
        pytest.skip("libcuda is of another release than the kernel module")
    assert not [each for each in document("doctor")["findings"] if "compat_" in each["id"]]


def test_a_newer_libcuda_than_the_modules_is_a_note():
    release = Path("/sys/module/nvidia/version").read_text().strip()
    if Path(MACHINE["driver"]["path"]).resolve().name.endswith(release):
        pytest.skip("libcuda is the kernel module's own")
    found = {each["id"]: each["severity"] for each in document("doctor")["findings"]}
    assert found["compat_in_use"] == "note" and "compat_mismatch" not in found


def test_a_uuid_prefix_is_a_good_mask():
    result = document("doctor", env={"CUDA_VISIBLE_DEVICES": GPU["uuid"][:12]})
    assert not [finding for finding in result["findings"] if "visible" in finding["id"]]


def assert_the_driver_agrees(*inputs):
    results = document("check", *inputs, "--ask-driver", exit=None)["results"]
    answers = [result["confirmation"] for result in results if "confirmation" in result]
    totals = {key: sum(each[key] for each in answers) for key in ["agreed", "settled", "disagreed"]}
    print(
        len(answers), "files:", totals, "unconfirmed:", sum(a["units"]["unknown"] for a in answers)
    )
    assert [line for answer in answers for line in answer["disagreements"]] == []
    assert totals["agreed"] > 0


def test_the_driver_agrees_on_the_fixtures():
    assert_the_driver_agrees(FIXTURES)


@needs_torch
def test_the_driver_agrees_on_pytorch_and_nvidias_libraries():
    torch = Path(TORCH.origin).parent
    assert_the_driver_agrees(torch / "lib", *torch.parent.glob("nvidia"))


@needs_torch
def test_a_live_pytorch_process_passes_calmly():
    script = (
        "import torch; a = torch.ones(64, 64).cuda(); print((a @ a).sum(), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert b"262144" in process.stdout.readline()
        text = cuprobe("check", "--pid", process.pid).stdout
        process.communicate(b"\n")
    print(text)
    assert text.startswith("Passed: torch ") and len(text.splitlines()) < 15
    assert not any(word in text for word in ["FAILS", "PARTIAL", "-gencode"])
