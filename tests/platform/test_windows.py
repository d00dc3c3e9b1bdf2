"""The command, the DLL and the wheel under Wine. .ci/windows runs this."""

import json
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, PROGRAMS, SAMPLES, must, run, timeout_for, validator, write

pytestmark = pytest.mark.skipif("CUPROBE_WINDOWS_CONDA" not in os.environ, reason="run .ci/windows")

COMMAND = BUILD / "src/tool/cli/cuprobe.exe"
PLUGIN = BUILD / "tests/libplugin.dll"
SYSTEM32 = Path(os.environ.get("WINEPREFIX", "")) / "drive_c/windows/system32"
PYTHON = Path(os.environ.get("CUPROBE_WINDOWS_CONDA", ""), "python.exe")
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


@pytest.mark.parametrize("answer", ["crash", "exit"])
def test_a_crash_in_the_driver_is_a_state(answer):
    put_driver(SYSTEM32, cuInit=answer)
    diagnosis = document("doctor", exit=1)
    assert diagnosis["driver"]["state"] == "crashed"
    assert [finding["id"] for finding in diagnosis["findings"]] == ["driver_crash"]


def test_the_driver_is_asked_in_the_helper():
    put_driver(SYSTEM32, loads_without_jit={"80": 223})
    (result,) = document("check", PLUGIN, "--ask-driver", exit=None)["results"]
    assert result["confirmation"]["agreed"] == 1


def test_doctor_passes_a_healthy_machine():
    put_driver(SYSTEM32)
    diagnosis = document("doctor")
    assert diagnosis["usable"] and diagnosis["findings"] == diagnosis["errors"] == []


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


@pytest.mark.parametrize("arguments", [["run", "--", "cmd"], ["scan", "--pid", 4]])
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
    # Paths below the working folder are shortened, and under Wine that folder has a drive.
    assert assert_same_as_on_linux("check", "bin", "--gpu", "T4,H100", cwd=PROGRAMS.parent)[
        "results"
    ]


@needs_linux_command
@pytest.mark.parametrize("name", ["a-1-py3-none-any.whl", "a.tar.gz", "a.tar.xz"])
def test_packages_give_the_json_of_linux(tree, name):
    if name.endswith(".whl"):
        with zipfile.ZipFile(tree / name, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(PLUGIN, "größe/核.dll")
    elif not (COMMAND.parent / "archive.dll").exists():
        pytest.skip("archive.dll was not installed")
    else:
        with tarfile.open(tree / name, "w:" + name[-2:]) as tar:
            tar.add(tree / "größe", "größe")
    assert assert_same_as_on_linux("scan", name, cwd=tree)["files"]


# The wheel, as pip installs it into a Python for Windows.


def bare_wine(*command, exit=0, env=None):
    """Without the folders of the compiler's DLLs."""
    env = {"WINEPATH": "", "PYTHONUTF8": 1, **(env or {})}
    return cuprobe(*command[1:], command=command[0], exit=exit, env=env).stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    if not PYTHON.is_file():
        pytest.skip("no Python for Windows was installed")
    folder = tmp_path_factory.mktemp("wheel") / "größe 1"
    # pip runs from its own wheel, since installing it takes a minute under Wine.
    bare_wine(PYTHON, "-m", "venv", "--without-pip", folder)
    (pip,) = PYTHON.parent.glob("Lib/ensurepip/_bundled/pip-*.whl")
    wheel = os.environ["CUPROBE_WHEEL"]
    bare_wine(folder / "Scripts/python.exe", pip / "pip", "install", "--no-index", wheel)
    return folder


@pytest.fixture(params=["command", "python -m"])
def installed(request, venv):
    """Runs the command in one of its two ways, and gives its JSON."""
    command = [venv / "Scripts/cuprobe.exe"]
    if request.param == "python -m":
        command = [venv / "Scripts/python.exe", "-m", "cuprobe"]

    def run_it(kind, *arguments, exit=0):
        output = bare_wine(*command, kind, *arguments, "--json", exit=exit)
        assert "\r" not in output
        validator(kind).validate(json.loads(output))
        return json.loads(output)

    return run_it


def evaluate(venv, expression, *arguments):
    code = f"import ctypes, json, sys, cuprobe; print(json.dumps({expression}))"
    return json.loads(bare_wine(venv / "Scripts/python.exe", "-c", code, *arguments))


@pytest.fixture
def stale(venv):
    """An installed package with PTX for compute_80 alone."""
    packages = venv / "Lib/site-packages"
    write(packages / "stale/kernels.pyd", PLUGIN.read_bytes())
    write(packages / "stale-1.0.dist-info/METADATA", "Name: stale\nVersion: 1.0\n")
    write(packages / "stale-1.0.dist-info/RECORD", "stale/kernels.pyd,,\n")


def test_the_wheel_needs_only_windows_and_has_its_notices(venv):
    assert os.environ["CUPROBE_WHEEL"].endswith("-py3-none-win_amd64.whl")
    binaries = [*venv.rglob("*cuprobe*.exe"), *venv.rglob("*cuprobe*.dll")]
    assert len(binaries) == 4
    imports = re.findall(r"DLL Name: (\S+)\.dll", must("objdump", "-p", *binaries))
    assert {name.lower() for name in imports} <= {"advapi32", "kernel32", "msvcrt", "shell32"}
    notices = (venv / "Lib/site-packages/cuprobe/NOTICES.txt").read_text()
    names = set(re.findall(r"^======== (\S+) ========$", notices, flags=re.M))
    assert names >= {"CLI11", "zstd", "LZ4", "zlib", "libarchive", "xz", "bzip2", "mingw-w64"}


def test_the_installed_command_checks_its_own_environment(installed, stale):
    put_driver(SYSTEM32)
    report = installed("check", "--gpu", "T4", exit=1)
    assert [(each["name"], each["verdict"]) for each in report["packages"]] == [("stale", "fails")]
    diagnosis = installed("doctor")
    assert diagnosis["usable"] and diagnosis["errors"] == []
    assert any("stale" in finding["cause"] for finding in diagnosis["findings"])


def test_the_installed_command_opens_packages(installed, tree):
    names = ["a-1-py3-none-win_amd64.whl", "a.tar.bz2", "a.tar.xz"]
    with zipfile.ZipFile(tree / names[0], "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(PLUGIN, "größe.dll")
    for name in names[1:]:
        with tarfile.open(tree / name, "w:" + name.split(".")[-1]) as tar:
            tar.add(PLUGIN, "größe.dll")
    for name in names:
        (file,) = installed("scan", tree / name)["files"]
        assert file["path"].endswith("!größe.dll") and file["ptx"] == ["compute_80"]


@pytest.mark.parametrize(("answer", "state"), [("crash", "crashed"), ("hang", "timed_out")])
def test_a_broken_driver_is_a_state_as_installed(installed, answer, state):
    put_driver(SYSTEM32, cuInit=answer)
    assert installed("devices", *timeout_for(answer))["driver"]["state"] == state


def test_the_module_keeps_the_driver_out_of_its_process(venv):
    put_driver(SYSTEM32)
    loaded = "ctypes.windll.kernel32.GetModuleHandleW('nvcuda.dll')"
    assert evaluate(venv, f"[cuprobe.devices()[0].compute_capability, {loaded}]") == ["9.0", 0]
    put_driver(SYSTEM32, cuInit="crash")
    assert evaluate(venv, "cuprobe.doctor().driver.state") == "crashed"
    put_driver(SYSTEM32, cuInit="hang")
    assert evaluate(venv, "cuprobe.probe(timeout=0.5).driver.state") == "timed_out"


def test_the_module_reads_files_and_its_environment(venv, stale, tree):
    packages = "[[each.name, each.verdict] for each in cuprobe.check(gpu='T4').packages]"
    assert evaluate(venv, packages) == [["stale", "fails"]]
    ptx = evaluate(venv, "cuprobe.scan(sys.argv[1]).files[0].ptx", tree / "größe/核")
    assert ptx == ["compute_80"]
