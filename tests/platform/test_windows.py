"""The command and the DLL under Wine. .ci/windows runs this, with a Wine prefix of its own."""

import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, PROGRAMS, SAMPLES, run, validator, write

pytestmark = pytest.mark.skipif("CUPROBE_WINE" not in os.environ, reason="run .ci/windows")

COMMAND = BUILD / "src/tool/cli/cuprobe.exe"
PLUGIN = BUILD / "tests/libplugin.dll"
SYSTEM32 = Path(os.environ.get("WINEPREFIX", "")) / "drive_c/windows/system32"
ON_LINUX = Path(os.environ.get("CUPROBE_LINUX_COMMAND", ""))
needs_linux_command = pytest.mark.skipif(not ON_LINUX.is_file(), reason="no Linux build to compare")


def cuprobe(*arguments, exit=0, command=COMMAND, **options):
    done = run("wine", command, *arguments, **options)
    assert exit is None or done.returncode == exit, done.stdout + done.stderr
    return done


def document(kind, *arguments, **options):
    parsed = json.loads(cuprobe(kind, *arguments, "--json", **options).stdout)
    validator(kind).validate(parsed)
    return parsed


def put_driver(folder, **changes):
    machine = json.loads((FIXTURES / "recordings/h100.json").read_text())
    write(folder / "machine.json", json.dumps({**machine, **changes}))
    shutil.copy(BUILD / "tests/fake_driver/current.dll", folder / "nvcuda.dll")


@pytest.fixture(autouse=True)
def no_driver_left():
    yield
    for name in ["nvcuda.dll", "machine.json"]:
        (SYSTEM32 / name).unlink(missing_ok=True)


@pytest.fixture
def tree(tmp_path):
    write(tmp_path / "größe/核/kernels.dll", PLUGIN.read_bytes())
    write(tmp_path / "größe/tests/native", (PROGRAMS / "native").read_bytes())
    return tmp_path


def test_the_driver_comes_from_system32_and_nowhere_else(tmp_path):
    put_driver(tmp_path, cuInit=803)
    options = {
        "command": shutil.copy(COMMAND, tmp_path),
        "cwd": tmp_path,
        "env": {"WINEPATH": f"{tmp_path};{os.environ['WINEPATH']}"},
    }
    assert document("devices", exit=None, **options)["driver"]["state"] == "not_installed"
    put_driver(SYSTEM32)
    machine = document("devices", **options)
    assert machine["driver"]["path"].lower() == "c:/windows/system32/nvcuda.dll"
    assert machine["devices"][0]["name"] == "NVIDIA H100 80GB HBM3"


def test_a_driver_that_is_no_dll_is_unloadable():
    write(SYSTEM32 / "nvcuda.dll", "text")
    assert document("devices", exit=None)["driver"]["state"] == "unloadable"


def test_a_hang_ends_at_the_deadline():
    put_driver(SYSTEM32, cuInit="hang")
    assert document("devices", "--timeout", 0.5, exit=None)["driver"]["state"] == "timed_out"


def test_a_crash_in_the_driver_ends_the_process():
    put_driver(SYSTEM32, cuInit="crash")
    done = cuprobe("devices", "--json", exit=None)
    assert done.returncode != 0 and done.stdout == ""


def test_a_program_gets_the_line_for_its_own_code_from_the_dll():
    put_driver(SYSTEM32)
    line = cuprobe(command=BUILD / "tests/platform/host.exe").stdout
    assert "H100" in line and "running via PTX JIT" in line


def test_check_uses_this_machines_gpu():
    put_driver(SYSTEM32)
    assert document("check", PLUGIN)["results"][0]["verdict"] == "jit"
    cuprobe("check", PLUGIN, "--require", "native", exit=1)


def test_names_are_utf8_and_may_have_backslashes(tree):
    files = document("scan", ".\\größe\\", "--exclude", "tests\\*", cwd=tree)["files"]
    assert [file["path"] for file in files] == ["./größe/核/kernels.dll"]


def test_standard_input_is_read_as_bytes():
    piped = document("scan", "-", stdin=PLUGIN.read_bytes())["files"][0]
    assert {**piped, "path": str(PLUGIN)} == document("scan", PLUGIN)["files"][0]


@pytest.mark.parametrize("arguments", [["run", "--", "cmd"], ["scan", "--pid", 4], ["doctor"]])
def test_what_needs_linux_says_so(arguments):
    done = cuprobe(*arguments, exit=2)
    assert "Linux" in done.stdout + done.stderr


def assert_same_as_on_linux(*arguments, **options):
    here = run(ON_LINUX, *arguments, "--json", **options)
    assert cuprobe(*arguments, "--json", exit=here.returncode, **options).stdout == here.stdout
    return json.loads(here.stdout)


@needs_linux_command
def test_files_and_folders_give_the_json_of_linux():
    assert assert_same_as_on_linux("scan", SAMPLES, PLUGIN, "missing")["files"]
    assert assert_same_as_on_linux("check", PROGRAMS, "--gpu", "T4,H100")["results"]


@needs_linux_command
@pytest.mark.parametrize("name", ["a-1-py3-none-any.whl", "a.tar.gz", "a.tar.xz"])
def test_packages_give_the_json_of_linux(tree, name):
    if name.endswith(".whl"):
        with zipfile.ZipFile(tree / name, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(PLUGIN, "größe/核.dll")
    elif not os.environ["CUPROBE_WINE"].endswith("libarchive"):
        pytest.skip("archive.dll was not installed")
    else:
        with tarfile.open(tree / name, "w:" + name[-2:]) as tar:
            tar.add(tree / "größe", "größe")
    assert assert_same_as_on_linux("scan", name, cwd=tree)["files"]
