import json
import os
import signal
import subprocess
import tarfile

import pytest
import shapes
from harness import (
    NO_DRIVER,
    PLUGIN,
    PROGRAMS,
    REFUSE_THREADS,
    T4,
    cuprobe,
    document,
    fake_driver,
    must,
    run,
    write,
)

NATIVE, STALE = PROGRAMS / "native", PROGRAMS / "cubin_too_old"


@pytest.fixture
def h100(tmp_path):
    return fake_driver(tmp_path / "driver")


@pytest.fixture
def stale_package(environment):
    (site,) = environment.glob("lib/*/site-packages")
    files = [
        write(site / "stale/_C.so", STALE.read_bytes()),
        write(site / "stale-1.2.dist-info/METADATA", "Name: stale\nVersion: 1.2\n"),
        write(site / "stale-1.2.dist-info/RECORD", "stale/_C.so,,\n"),
    ]
    yield
    for file in files:
        file.unlink()
    for folder in {file.parent for file in files}:
        folder.rmdir()


def test_importing_does_nothing(python, h100):
    code = """
        import logging, threading
        maps = open("/proc/self/maps").read()
        print("libcuprobe" in maps, "libcuda" in maps, threading.active_count())
        print(logging.getLogger("cuprobe").handlers)
    """
    assert python(code, env=h100) == "False False 1\n[]"


def test_devices_are_records(python, tmp_path):
    code = """
        import pickle
        gpus = cuprobe.devices()
        assert pickle.loads(pickle.dumps(gpus)) == gpus and len(set(gpus)) == 2
        assert isinstance(gpus[0], cuprobe.Device) and gpus[0].json["max_block_size"][0] == 1024
        print([(gpu.index, gpu.name, gpu.compute_capability) for gpu in gpus])
    """
    output = python(code, env=fake_driver(tmp_path, [{}, T4]))
    assert output == "[(0, 'NVIDIA H100 80GB HBM3', '9.0'), (1, 'Tesla T4', '7.5')]"


@pytest.mark.parametrize(
    ("answer", "state"), [(100, "no_devices"), ("hang", "timed_out"), ("crash", "crashed")]
)
def test_a_bad_driver_is_a_state(python, tmp_path, answer, state):
    code = f"""
        timeout = {0.5 if answer == "hang" else None}
        print(cuprobe.probe(timeout=timeout).driver.state, cuprobe.devices(timeout=timeout))
        report = cuprobe.check(sys.argv[1], timeout=timeout)
        print(cuprobe.doctor(timeout=timeout).usable, report.passed)
        print(cuprobe.header_line(timeout=timeout))
    """
    lines = python(code, NATIVE, env=fake_driver(tmp_path, cuInit=answer)).splitlines()
    assert lines[:2] == [f"{state} []", "False False"] and len(lines) == 3


def test_no_call_initialises_cuda(python, h100):
    code = """
        import ctypes, threading
        assert cuprobe.devices() and cuprobe.doctor().usable and cuprobe.check(sys.argv[1]).passed
        assert "H100" in cuprobe.header_line()
        count = ctypes.byref(ctypes.c_int())
        print(ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(count), threading.active_count())
    """
    assert python(code, NATIVE, env=h100) == "3 1"  # CUDA_ERROR_NOT_INITIALIZED


def test_the_header_line_is_for_what_is_loaded_or_named(python, h100):
    code = """
        import ctypes
        print(cuprobe.header_line(sys.argv[1]))
        ctypes.CDLL(sys.argv[2])
        print(cuprobe.header_line())
    """
    named, loaded = python(code, STALE, PLUGIN, env=h100).splitlines()
    assert named.startswith("NVIDIA H100") and "ERROR" in named
    assert "WARNING" in loaded and "libplugin.so" in loaded


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("scan(path)", []),
        ("scan([path], exclude='rdc_*')", ["--exclude=rdc_*"]),
        ("check(path, gpu=['A100', 'H100'], driver='550')", ["--gpu=A100,H100", "--driver=550"]),
        ("check(path, gpu='H100', require='native')", ["--gpu=H100", "--require=native"]),
        ("check(path, gpu='H100', require=['complete'])", ["--gpu=H100", "--require=complete"]),
        ("check(path, gpu='H100', allow_partial=True)", ["--gpu=H100", "--allow-partial"]),
    ],
)
def test_the_answers_are_the_commands(python, call, arguments):
    code = f"import json; path = sys.argv[1]; print(json.dumps(cuprobe.{call}.json))"
    expected = document(call.split("(")[0], PROGRAMS, *arguments, exit=None, env=NO_DRIVER)
    assert json.loads(python(code, PROGRAMS)) == expected


def test_a_check_is_typed_all_the_way_down(python):
    code = """
        report = cuprobe.check(sys.argv[1:], gpu="H100")
        worst = next(result for result in report.results if not result.passed)
        print(report.passed, bool(report), worst.verdict, worst.fix.add["torch"])
    """
    assert python(code, NATIVE, STALE) == "False False fails 9.0"


def test_a_saved_machine_and_a_baseline(python, h100, tmp_path):
    machine = write(tmp_path / "machine.json", cuprobe("devices", "--json", env=h100).stdout)
    earlier = cuprobe("check", STALE, "--machine", machine, "--json", exit=1).stdout
    code = """
        path, machine, baseline = sys.argv[1:]
        print(cuprobe.check(path, machine=machine).passed)
        print(cuprobe.check(path, machine=machine, baseline=baseline).passed)
    """
    assert python(code, STALE, machine, write(tmp_path / "earlier.json", earlier)) == "False\nTrue"


def test_every_kind_of_path(python, tmp_path):
    write(tmp_path / os.fsdecode(b"\xff \xc3\xa4.so"), NATIVE.read_bytes())
    write(tmp_path / "-", NATIVE.read_bytes())
    code = """
        import os, pathlib
        (name,) = [each for each in os.listdir() if each.endswith(".so")]
        kinds = [name, os.fsencode(name), pathlib.Path(name), pathlib.Path().glob("*.so"), "-"]
        print({tuple(cuprobe.scan(each).files[0].cubin) for each in kinds})
    """
    assert python(code, cwd=tmp_path) == "{('sm_90',)}"


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        ("check(path, gpu='H1000')", "ArgumentError", "H1000"),
        ("check(path, gpu=[])", "ArgumentError", "gpu is empty"),
        ("check([], gpu='H100')", "ArgumentError", "paths is empty"),
        ("check(path, gpu='H100', require='fast')", "ArgumentError", "fast"),
        ("check(path, gpu='H100', driver=12.10)", "TypeError", "float"),
        ("scan('a\\0b')", "ArgumentError", "null character"),
        ("devices(timeout=0)", "ArgumentError", "positive"),
        ("devices(timeout=float('nan'))", "ArgumentError", "positive"),
        ("scan('absent.so')", "InputError", "absent.so"),
        ("check('absent.so', gpu='H100')", "InputError", "absent.so"),
        ("header_line('absent.so')", "InputError", "absent.so"),
    ],
)
def test_an_exception_names_the_cause(python, call, kind, words):
    code = f"""
        path = sys.argv[1]
        try:
            cuprobe.{call}
        except Exception as error:
            print(type(error).__name__, error)
    """
    output = python(code, NATIVE)
    assert output.startswith(kind) and words in output


def test_a_bad_input_leaves_the_others_answers(python):
    code = """
        try:
            cuprobe.check(["absent.so", sys.argv[1]], gpu="H100")
        except OSError as error:
            print(error.result.passed, [each.verdict for each in error.result.results])
    """
    assert python(code, NATIVE) == "False ['native']"


def test_the_log_goes_to_logging(python, h100):
    code = """
        import logging
        cuprobe.devices()
        logging.basicConfig(stream=sys.stdout, level=logging.DEBUG)
        print("asked")
        cuprobe.devices()
    """
    first, *rest = python(code, env=h100).splitlines()
    assert first == "asked"
    assert any(line.startswith("DEBUG:cuprobe:") and "libcuda" in line for line in rest)


def test_a_formatter_may_call_cuprobe(python, h100):
    code = """
        import logging, signal
        class WithGpu(logging.Formatter):
            def format(self, record):
                return f"{cuprobe.devices()[0].name}: {record.getMessage()}"
        signal.alarm(60)
        logging.basicConfig(stream=sys.stdout, level=logging.INFO)
        logging.root.handlers[0].setFormatter(WithGpu())
        logging.info("started")
    """
    assert python(code, env=h100).endswith("NVIDIA H100 80GB HBM3: started")


@pytest.mark.parametrize("device, error", [("'0'", "TypeError"), ("2**32", "ArgumentError")])
def test_a_device_is_a_small_integer(python, device, error):
    code = f"""
        try:
            cuprobe.header_line(device={device})
        except Exception as error:
            print(type(error).__name__)
    """
    assert python(code) == error


def test_other_threads_run_during_a_call(python, tmp_path):
    code = """
        import threading, time
        call = threading.Thread(target=cuprobe.devices, kwargs={"timeout": 60}, daemon=True)
        call.start()
        time.sleep(0.5)
        print(call.is_alive())
    """
    assert python(code, env=fake_driver(tmp_path, cuInit="hang")) == "True"


def test_ctrl_c_stops_a_long_scan(python, tmp_path):
    member = tarfile.TarInfo("vast.so")
    member.size = 7 << 30
    with open(tmp_path / "sparse.tar", "wb") as package:
        for _ in range(64):
            package.write(member.tobuf())
            package.seek(member.size, os.SEEK_CUR)
        package.write(bytes(1024))
    code = """
        import os, signal, threading
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            cuprobe.scan("sparse.tar")
        except KeyboardInterrupt:
            for thread in set(threading.enumerate()) - {threading.main_thread()}:
                thread.join(20)
            print(threading.active_count(), cuprobe.scan(sys.argv[1]).files[0].cubin)
    """
    assert python(code, NATIVE, cwd=tmp_path) == "1 ['sm_90']"


def test_ctrl_c_ends_the_wait_for_a_hanging_driver(environment, tmp_path):
    code = """
import logging, sys, cuprobe
logging.basicConfig(stream=sys.stdout, level=logging.DEBUG)
cuprobe.devices(timeout=3600)
"""
    env = {**os.environ, **fake_driver(tmp_path, cuInit="hang")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([environment / "bin/python", "-uc", code], env=env, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT and errors.endswith(b"KeyboardInterrupt\n")


def test_no_path_means_this_interpreters_environment(python, environment, stale_package, h100):
    env = {**h100, "VIRTUAL_ENV": PROGRAMS}
    code = "print([(p.name, p.version, p.verdict) for p in cuprobe.check().packages])"
    assert python(code, env=env) == "[('stale', '1.2', 'fails')]"
    assert "stale" in python("print(cuprobe.doctor().findings)", env=env)

    done = run(environment / "bin/python", "-m", "cuprobe", "check", env=env)
    assert done.returncode == 1 and "stale 1.2" in done.stdout and str(environment) in done.stdout


def test_the_module_is_the_command(environment):
    for arguments in [["--version"], ["check", STALE, "--gpu=H100"], ["scan", "absent"]]:
        ours = run(environment / "bin/python", "-m", "cuprobe", *arguments)
        theirs = cuprobe(*arguments, exit=None)
        assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
        assert ours.returncode == theirs.returncode


@pytest.mark.parametrize("call", ["check", "doctor"])
def test_a_result_has_the_commands_causes_and_text(python, h100, tmp_path, call):
    stale = write(tmp_path / "k.so", shapes.library("sm_80"))
    code = f"""
        result = cuprobe.{call}(sys.argv[1])
        print([(each.id, each.cause, list(each.affects)) for each in result.causes])
        print(result)
    """
    listed, text = python(code, stale, env=h100).split("\n", 1)
    told = document(call, stale, env=h100, exit=1)["causes"]
    assert told and listed == str([(each["id"], each["cause"], each["affects"]) for each in told])
    assert text == cuprobe(call, stale, env=h100, exit=1).stdout.strip()


def test_a_doctors_report_is_false_where_cuda_is_unusable(python, h100):
    code = "print(bool(cuprobe.doctor()))"
    assert (python(code, env=h100), python(code, env=NO_DRIVER)) == ("True", "False")


def test_capabilities_compare_as_numbers(python, tmp_path):
    env = fake_driver(tmp_path, [{"attributes": {"75": 10, "76": 0}}, T4])
    code = "print([(gpu.capability, gpu.capability >= (8, 0)) for gpu in cuprobe.devices()])"
    assert python(code, env=env) == "[((10, 0), True), ((7, 5), False)]"


def test_the_version_is_the_commands(python):
    assert python("print(cuprobe.__version__)") == cuprobe("--version").stdout.split()[-1]


def test_a_sandbox_that_refuses_threads(python, h100, tmp_path):
    sandbox = tmp_path / "sandbox.so"
    must("cc", "-shared", "-fPIC", write(tmp_path / "sandbox.c", REFUSE_THREADS), "-o", sandbox)
    code = "print(cuprobe.check(sys.argv[1]).passed)"
    assert python(code, NATIVE, env={**h100, "LD_PRELOAD": sandbox}) == "True"
