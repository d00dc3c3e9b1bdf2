"""The wheel for Arm, as pip installs it, under qemu-user. .ci/aarch64-wheel runs this."""

import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import FIXTURES, PROGRAMS, SOURCE, must, run, timeout_for, validator, write

pytestmark = pytest.mark.skipif("CUPROBE_ARM_ROOT" not in os.environ, reason="run its script")

ROOT = Path(os.environ.get("CUPROBE_ARM_ROOT", ""))
QEMU = ["qemu-aarch64", "-L", ROOT]
SHARED = ["-shared", "-fPIC"]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    must(*QEMU, ROOT / "usr/bin/python3", "-m", "venv", "--without-pip", folder)
    pip = max(Path("/usr/share/python-wheels").glob("pip-*.whl")) / "pip"
    must(*QEMU, folder / "bin/python", pip, "install", "--no-index", os.environ["CUPROBE_WHEEL"])
    return folder


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """Gives the environment of an H100 with these changes."""
    folder, source = tmp_path_factory.mktemp("driver"), SOURCE / "tests/fake_driver"
    (folder / "nlohmann").symlink_to("/usr/include/nlohmann")
    flags = [
        *SHARED,
        f"-I{folder}",
        f"-Wl,-soname,libcuda.so.1,--version-script={source}/current.map",
    ]
    files = [source / "fake_driver.cpp", source / "posix.cpp"]
    must("aarch64-linux-gnu-g++", *flags, *files, "-o", folder / "libcuda.so.1")

    def answering(**changes):
        machine = json.loads((FIXTURES / "recordings/h100.json").read_text())
        write(folder / "machine.json", json.dumps({**machine, **changes}))
        return {"LD_LIBRARY_PATH": folder}

    return answering


def document(venv, kind, *arguments, exit=0, env=None):
    done = run(*QEMU, venv / "bin/cuprobe", kind, "--json", *arguments, env=env)
    assert done.returncode == exit, done.stdout + done.stderr
    validator(kind).validate(json.loads(done.stdout))
    return json.loads(done.stdout)


def evaluate(venv, expression, env=None):
    code = f"import json, cuprobe; print(json.dumps({expression}))"
    return json.loads(must(*QEMU, venv / "bin/python", "-c", code, env=env))


def test_the_wheel_is_for_an_old_glibc_and_has_its_notices(venv):
    assert "manylinux_2_17_aarch64" in os.environ["CUPROBE_WHEEL"]
    (notices,) = venv.glob("lib/*/site-packages/cuprobe/NOTICES.txt")
    for name in ["nlohmann_json", "CLI11", "zstd", "LZ4", "zlib", "libarchive", "xz", "bzip2"]:
        assert f"======== {name} ========" in notices.read_text()


def test_a_healthy_driver(venv, driver):
    assert document(venv, "devices", env=driver())["devices"][0]["compute_capability"] == "9.0"
    assert document(venv, "doctor", env=driver())["usable"]
    assert evaluate(venv, "cuprobe.devices()[0].name", driver()) == "NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize(("answer", "state"), [("crash", "crashed"), ("hang", "timed_out")])
def test_a_broken_driver_is_a_state(venv, driver, answer, state):
    env = driver(cuInit=answer)
    assert document(venv, "devices", *timeout_for(answer), env=env)["driver"]["state"] == state


@pytest.mark.parametrize("kind", ["whl", "gz", "bz2", "xz", "zst"])
def test_it_opens_packages(venv, tmp_path, kind):
    package = tmp_path / f"a.{kind}"
    if kind == "whl":
        with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(PROGRAMS / "native", "größe")
    else:
        with tarfile.open(package, "w" if kind == "zst" else f"w:{kind}") as tar:
            tar.add(PROGRAMS / "native", "größe")
    if kind == "zst":
        must("zstd", package.rename(tmp_path / "a"))
    (file,) = document(venv, "scan", package)["files"]
    assert file["path"].endswith("!größe") and "sm_90" in file["cubin"]


def test_it_checks_its_own_environment(venv):
    (packages,) = venv.glob("lib/*/site-packages")
    stale = write(packages / "stale/kernels.so", (PROGRAMS / "cubin_too_old").read_bytes())
    (result,) = document(venv, "check", "--gpu", "H100", exit=1)["results"]
    assert (result["path"], result["verdict"]) == (str(stale), "fails")
    assert evaluate(venv, "cuprobe.check(gpu='H100').results[0].verdict") == "fails"
    shutil.rmtree(stale.parent)


@pytest.mark.parametrize(("target", "load"), [("sm_90", "native"), ("compute_80", "jit")])
def test_run_watches_an_arm_program(venv, tmp_path, target, load):
    """The command is qemu again, which hands LD_PRELOAD on to the program."""
    fatbin = FIXTURES / f"selection/images/{target}-13.0.fatbin"
    code = f'.section .nv_fatbin,"a"\n.balign 8\n.globl code\ncode:\n.incbin "{fatbin}"\n'
    for name, source, flags in [
        ("libcuda.so.1", SOURCE / "tests/watched/driver.c", [*SHARED, "-DVERSION=13000"]),
        ("libcode.so", write(tmp_path / "code.s", code), SHARED),
        ("steps", SOURCE / "tests/watched/steps.c", []),
    ]:
        must("aarch64-linux-gnu-gcc", source, *flags, f"-Wl,-soname,{name}", "-o", tmp_path / name)
    steps = [tmp_path / "steps", "open", f"from={tmp_path}/libcode.so", "library", "kernel=mark"]
    watch = [venv / "bin/cuprobe", "run", "--json", "--output", tmp_path / "report", "--"]
    must(*QEMU, *watch, *QEMU, *steps, env={"LD_LIBRARY_PATH": tmp_path})
    report = json.loads((tmp_path / "report").read_text())
    assert {key: count for key, count in report["loads"].items() if count} == {load: 1}
    assert [module["path"] for module in report["modules"]] == [f"{tmp_path}/libcode.so"]
