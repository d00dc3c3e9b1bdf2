"""What linking the library, and its child process, do to a program."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, LINK_CUPROBE, fake_driver, must, write

RUNTIME = "int cudaRuntimeGetVersion(int* version) { *version = 12040; return 0; }"


def probed(host, *libraries, env=None):
    return json.loads(must(host, "probe", *libraries, env=env))


@pytest.mark.parametrize("compiler", [["c++"], ["c++", "-O2", "-flto"]], ids=["plain", "lto"])
def test_the_hosts_own_call_of_a_static_runtime(tmp_path, h100, compiler):
    must("cc", "-c", "-fvisibility=hidden", write(tmp_path / "runtime.c", RUNTIME), cwd=tmp_path)
    must("ar", "rc", "libruntime.a", "runtime.o", cwd=tmp_path)
    source = """#include <cuprobe/header.hpp>
        #include <cstdio>
        extern "C" int cudaRuntimeGetVersion(int*);
        int main() {
          int version = 0;
          cudaRuntimeGetVersion(&version);
          std::printf("%d %s", version, cuprobe::header_line().c_str());
        }"""
    link = ["libruntime.a", *LINK_CUPROBE, f"-Wl,-rpath,{BUILD}/src/core"]
    must(*compiler, "-std=c++17", write(tmp_path / "main.cpp", source), *link, cwd=tmp_path)
    output = must(tmp_path / "a.out", env=h100)
    assert output.startswith("12040 ") and "runtime 12.4" in output


@pytest.mark.parametrize("value", ["0", "(int (*)(int*))1"])
def test_a_variable_with_the_runtimes_name(host_with, h100, value):
    host = host_with(source=f"int (*cudaRuntimeGetVersion)(int*) = {value};")
    for question in ["line", "isolated_line"]:
        assert "driver 13.0)" in must(host, question, env=h100)


def test_a_runtime_that_would_initialise_cuda_is_not_asked_in_isolation(host_with, library, h100):
    new = host_with("-Wl,--no-as-needed", runtime := library("libcudart.so", source=RUNTIME))
    env = {"LD_LIBRARY_PATH": f"{h100['LD_LIBRARY_PATH']}:{runtime.parent}"}
    assert "runtime 12.4" in must(new, "isolated_line", env=env)

    library("libcudart.so", source=RUNTIME + "void __cudaRegisterTexture(void) {}")
    old = host_with("-Wl,--no-as-needed", runtime)
    assert "runtime" not in must(old, "isolated_line", env=env)
    assert "runtime 12.4" in must(old, "line", env=env)


def test_the_child_gets_the_libcuda_that_the_host_would(host, host_with, h100, tmp_path):
    def name(*arguments, env):
        return probed(*arguments, env=env)["devices"][0]["name"]

    other = tmp_path / "other"
    fake_driver(other, [{"name": "Other"}])
    assert "H100" in name(host, env=h100)
    assert name(host, other / "libcuda.so.1", env=h100) == "Other"
    assert name(host, env={**h100, "LD_PRELOAD": other / "libcuda.so.1"}) == "Other"
    assert name(host_with(f"-Wl,--disable-new-dtags,-rpath,{other}"), env=h100) == "Other"
    # The loader has read the variable by then.
    assert "H100" in name(host, env={**h100, "LATER_LIBRARY_PATH": other})


def processes_with(folder):
    """Those whose environment names the folder. A zombie has none."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            if str(folder).encode() in file.read_bytes():
                found.append(file.parent.name)
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_its_host(host, tmp_path, number):
    env = fake_driver(tmp_path, cuInit="hang")
    with subprocess.Popen([host, "probe"], env={**os.environ, **env}) as process:
        wait_until(lambda: len(processes_with(tmp_path)) == 3)
        process.send_signal(number)
    wait_until(lambda: not processes_with(tmp_path))
