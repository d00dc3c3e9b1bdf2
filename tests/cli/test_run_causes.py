"""`run` says why a run failed, or used only the CPU, before any load."""

import shutil
import sys

import pytest
from harness import cuprobe, document, fake_driver, must, write
from watching import SHARED, build, driver, needs_cc, steps, using, watch, with_driver

pytestmark = needs_cc

PROGRAM = steps()[0] if shutil.which("cc") else None


def exporting(soname, symbol="f"):
    return build(soname, f"int {symbol}(void) {{ return 0; }}", *SHARED, f"-Wl,-soname,{soname}")


def calling(symbol, *libraries, name="_C.so"):
    source = f"int {symbol}(void); int main(void) {{ return {symbol}(); }}"
    flags = SHARED if ".so" in name else ()
    return build(name, source, *flags, "-Wl,--no-as-needed", *libraries)


def findings(*words, exit=0, env=None):
    return watch(PROGRAM, *words, exit=exit, env=with_driver(**env or {}))["findings"]


def ids(found):
    return [(finding["id"], finding["severity"]) for finding in found]


def install(root, name, file, built):
    """Makes `root` a virtual environment with a package of one file, and gives its path."""
    site = root / "lib/python3.12/site-packages"
    write(root / "pyvenv.cfg", "version = 3.12.0\n")
    write(site / f"{name}-1.0.dist-info/METADATA", f"Name: {name}\nVersion: 1.0\n")
    write(site / f"{name}-1.0.dist-info/RECORD", f"{file},,\n")
    return write(site / file, built.read_bytes())


# Libraries


@pytest.mark.parametrize(
    "then, exit",
    [([], 0), (["why"], 0), (["try=libm.so.6"], 0), (["fail"], 7), (["kill=9"], 137)],
)
def test_a_library_that_is_not_found_whatever_the_program_does_next(then, exit):
    (finding,) = findings("try=libcudnn.so.7", *then, exit=exit)
    assert ids([finding]) == [("library_missing", "error")]
    assert finding["cause"] == "steps needs libcudnn.so.7, which was not found."


def test_the_cause_is_told_first_and_once():
    first, *rest = cuprobe("run", PROGRAM, "try=libcudnn.so.7").stderr.splitlines()
    assert first == "error[library_missing]: steps needs libcudnn.so.7, which was not found"
    assert "not found" not in "".join(rest) and "only the CPU was used" in rest[-1]


def test_a_program_that_its_loader_refuses():
    program = calling("f", exporting("libcudart.so.11.0"), name="app")
    for command in [[program], ["sh", "-c", '"$0"; exit $?', program]]:
        (finding,) = watch(*command, exit=127)["findings"]
        assert finding["cause"] == "app needs libcudart.so.11.0, which was not found."


def test_a_hidden_dependency_gets_the_fix_of_check(tmp_path):
    plugin = install(tmp_path, "fast", "fast/_C.so", calling("f", exporting("libcublas.so.11")))
    code = f"import ctypes\ntry: ctypes.CDLL('{plugin}')\nexcept OSError: exit('no such operator')"
    (finding,) = watch(sys.executable, "-c", code, exit=1)["findings"]
    assert finding["cause"] == "fast 1.0 needs libcublas.so.11, which was not found."
    (checked,) = document("check", tmp_path, "--gpu=H100", exit=None)["findings"]
    assert (finding["fix"], finding["command"]) == (checked["fix"], checked["command"])
    assert "pip install nvidia-cublas-cu11" in finding["command"]


@pytest.mark.parametrize(
    "package, major",
    [("cupy_cuda13x", 13), ("cupy_cuda110", 11), ("fast_cu13", 13), ("fast_cu1", 12), ("fast", 12)],
)
def test_an_add_on_is_advised_for_the_cuda_in_its_users_name(tmp_path, package, major):
    module = install(tmp_path, package, "fast/_C.so", calling("f", exporting("libcutensor.so.2")))
    (finding,) = findings(f"try={module}")
    assert f"cutensor-cu{major}==2.*" in finding["command"]


def test_the_text_has_no_warning_beside_an_error():
    both = ["try=libcudnn.so.7", "try=libcutensor.so.1"]
    assert [severity for _, severity in ids(findings(*both))] == ["error", "warning"]
    assert "libcutensor" not in cuprobe("run", PROGRAM, *both).stderr
    assert "libcutensor" in cuprobe("run", PROGRAM, both[1]).stderr


def test_a_plug_in_for_another_cuda_than_the_process_has():
    plugin = calling("f", exporting("libcudart.so.11.0"))
    (finding,) = findings(f"try={exporting('libcudart.so.13')}", f"try={plugin}")
    assert finding["fix"].startswith("Install a build of it for CUDA 13") and not finding["command"]


def test_a_library_out_of_reach_and_the_command_that_mends_it(tmp_path):
    root, cublas = tmp_path / "an env", exporting("libcublas.so.11")
    install(root, "nvidia_cublas_cu11", "nvidia/cublas/lib/libcublas.so.11", cublas)
    plugin = install(root, "fast", "fast/_C.so", calling("f", cublas))
    (finding,) = findings(f"try={plugin}")
    assert finding["id"] == "library_out_of_reach"
    assert must("sh", "-c", finding["command"] + '; "$0" "$1"', PROGRAM, f"try={plugin}") == "1"


@pytest.mark.parametrize(
    "symbol, id, severity, shown",
    [
        ("_ZN3c104goneEv", "built_for_other_framework", "error", "c10::gone()"),
        ("ncclMemFree", "library_mismatch", "error", "ncclMemFree"),
        ("other", "library_unloadable", "warning", "lacks other"),
    ],
)
def test_an_undefined_symbol(symbol, id, severity, shown):
    nccl = exporting("libnccl.so.2")
    (finding,) = findings(f"try={calling(symbol, nccl, f'-Wl,-rpath,{nccl.parent}')}")
    assert ids([finding]) == [(id, severity)] and shown in finding["evidence"]


def test_what_did_not_matter_is_not_reported(tmp_path):
    cublas = exporting("libcublas.so.13")
    assert findings("try=libtpu.so", "try=libnvidia-absent.so.1", "fail", exit=7) == []
    assert findings("try=libcublas.so.12", f"try={cublas}", "fail", exit=7) == []
    assert findings("try=libcutensor.so.2", "open", *using("sm_90")) == []
    # Another version came as a dependency; a second try succeeded; another build was taken.
    user = calling("f", cublas, f"-Wl,-rpath,{cublas.parent}")
    assert findings(f"try={user}", "try=libcublas.so.12") == []
    needy = calling("f", cublas)
    assert findings(f"try={needy}", f"try={cublas}", f"try={needy}") == []
    first = write(tmp_path / "libops_cuda121.so", needy.read_bytes())
    second = write(tmp_path / "libops_cuda130.so", user.read_bytes())
    assert findings(f"try={first}", f"try={second}") == []


def test_a_plug_in_of_the_same_name_elsewhere_excuses_nothing():
    broken = calling("f", exporting("libcudart.so.11.0"))
    assert ids(findings(f"try={exporting('_C.so')}", f"try={broken}")) == [
        ("library_missing", "error")
    ]


@pytest.mark.parametrize(
    "library, got_past, last",
    [("libcudnn", "warning", "error"), ("libcutensor", "note", "warning")],
)
def test_what_a_failed_run_got_past_weighs_less(library, got_past, last):
    tries, work = [f"try={library}.so.2"], ["open", *using("sm_90")]
    if library == "libcutensor":  # Its many names give one finding.
        tries.append("try=libcutensor.so.2.4")
    assert ids(findings(*tries, *work, "fail", exit=7)) == [("library_missing", got_past)]
    assert ids(findings(*work, *tries, "fail", exit=7)) == [("library_missing", last)]
    text = cuprobe("run", PROGRAM, *tries, "open", env=with_driver()).stderr
    assert ("may be harmless" in text) == (library in text) == (got_past == "warning")


def test_a_pytorch_without_cuda():
    cpu, cuda = exporting("libtorch_cpu.so"), exporting("libtorch_cuda.so")
    assert ids(findings(f"try={cpu}")) == [("cpu_only_build", "error")]
    assert findings(f"try={cpu}", f"try={cuda}") == []


def test_a_name_cannot_steer_the_terminal():
    text = cuprobe("run", PROGRAM, "try=/\033[2J\n/libcudnn.so.7").stderr
    assert "\033" not in text and "\n/libcudnn" not in text and "libcudnn.so.7" in text


# The driver


@pytest.mark.parametrize(
    "setting, error, id",
    [
        ("CUDA_VISIBLE_DEVICES=63", 100, "visible_devices_hides_all"),
        ("CUDA_VISIBLE_DEVICES=0,0", 101, "visible_devices_repeats"),
        ("CUDA_DEVICE_ORDER=pci", 101, "device_order_invalid"),
    ],
)
def test_the_variable_as_the_failing_process_had_it(setting, error, id):
    found = findings(f"set={setting}", "open", env={"FAKE_INIT": error}, exit=7)
    assert found[0]["id"] == id and setting in found[0]["evidence"]


def test_our_own_variables_are_not_blamed():
    command = ["env", "-u", "CUDA_VISIBLE_DEVICES", *steps()]
    env = with_driver(FAKE_INIT=100, CUDA_VISIBLE_DEVICES=63)
    found = watch(*command, env=env, exit=7)["findings"]
    assert found and "CUDA_VISIBLE_DEVICES" not in str(found)


def test_the_libcuda_that_the_failing_process_had():
    other = driver(12080)
    command = ["env", f"LD_LIBRARY_PATH={other.parent}", *steps()]
    (finding,) = watch(*command, env=with_driver(FAKE_INIT=803), exit=7)["findings"]
    assert finding["id"] == "driver_mismatch"
    assert f"{other} (a driver, through LD_LIBRARY_PATH)" in finding["evidence"]


def test_one_worker_of_several_whose_driver_does_not_start():
    both = ["sh", "-c", '"$@"; FAKE_INIT=803 "$0" open', PROGRAM, *steps(*using("sm_90"))]
    report = watch(*both, env=with_driver(), exit=7)
    assert report["init_result"] == 0 and ids(report["findings"]) == [("driver_mismatch", "error")]


def test_a_libcuda_that_cannot_be_opened(tmp_path):
    write(tmp_path / "libcuda.so.1")
    found = watch(*steps(), env={"LD_LIBRARY_PATH": tmp_path}, exit=9)["findings"]
    assert found[0]["id"] == "libcuda_empty" and str(tmp_path) in found[0]["fix"]


def test_a_stub_on_which_cuinit_was_never_called(tmp_path):
    stub = write(tmp_path / "stubs/libcuda.so.1", exporting("libcuda.so.1").read_bytes())
    assert findings(f"try={stub}")[0]["id"] == "libcuda_stub"


def runtime(name, then=""):
    """A library that opens the driver as a CUDA runtime does, and gives up."""
    body = f'void* driver = dlopen("libcuda.so.1", RTLD_NOW); {then}; return !driver;'
    return build(name, f"#include <dlfcn.h>\nint work(void) {{ {body} }}", *SHARED)


@pytest.mark.parametrize("then", ["", '((int (*)(int))dlsym(driver, "cuInit"))(0)'])
def test_a_runtime_of_a_later_major_than_the_driver(tmp_path, then):
    cudart = runtime("libcudart.so.13", then)
    env = fake_driver(tmp_path, version=12040)
    (finding,) = findings(f"plugin={cudart}", "fail", env=env, exit=7)
    assert ids([finding]) == [("program_fails", "error")]
    assert (
        finding["cause"] == "libcudart.so.13 needs NVIDIA driver 580 or later, and the run had 550."
    )
    assert str(cudart) in finding["evidence"]
    assert "driver 580" in finding["fix"] and "a build for CUDA 12" in finding["fix"]


@pytest.mark.parametrize("name", ["libcudart.so.12.9.79", "libcudart.so.11.0", "_ctypes.so"])
def test_a_runtime_that_the_driver_serves(tmp_path, name):
    env = fake_driver(tmp_path, version=12040)
    assert findings(f"plugin={runtime(name)}", "fail", env=env, exit=7) == []


def test_a_device_number_past_the_mask():
    env = {"CUDA_VISIBLE_DEVICES": "3"}
    (finding,) = findings("open", "device=3", env=env, exit=7)
    assert finding["id"] == "device_number_past_mask"
    assert findings("open", "device=3", "succeed", env=env) == []
    assert findings("open", "device=0", env=env) == []


def test_pythons_own_modules_are_not_blamed():
    code = "import ctypes; ctypes.CDLL('libcudnn.so.7')"
    (cause,) = watch(sys.executable, "-c", code, exit=1)["causes"]
    assert "libcudnn.so.7" in cause["cause"] and "_ctypes" not in str(cause)


def test_a_library_that_was_sought_in_many_folders_is_one():
    tries = [f"try=/opt/cuda{number}/libcudnn.so.7" for number in range(5)]
    (cause,) = watch(PROGRAM, *tries)["causes"]
    assert cause["cause"] == "steps needs libcudnn.so.7, which was not found."


def test_a_binding_that_a_package_merely_tries_is_no_error():
    binding = calling("f", exporting("libcutensor.so.1"), name="cutensor.abi3.so")
    assert ids(findings(f"try={binding}", "fail", exit=7)) == [("library_missing", "warning")]
    work = ["open", *using("sm_90"), "fail"]
    assert ids(findings(f"try={binding}", *work, exit=7)) == [("library_missing", "note")]
