"""What a program meets when it first takes the library in."""

import json

import pytest
from harness import (
    BUILD,
    LINK_CUPROBE,
    NO_DRIVER,
    REFUSE_THREADS,
    SOURCE,
    cuda_include,
    must,
    run,
    write,
)


@pytest.fixture
def program(tmp_path):
    def build(body, *flags, before=""):
        source = f"""{before}
            #include <cuprobe/cuprobe.hpp>
            #include <iostream>
            using namespace cuprobe;
            int main(int, [[maybe_unused]] char** argv) {{ {body} }}"""
        link = [*LINK_CUPROBE, f"-Wl,-rpath,{BUILD}/src/core", *flags]
        strict = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        must("c++", *strict, write(tmp_path / "main.cpp", source), *link, cwd=tmp_path)
        return tmp_path / "a.out"

    return build


def test_any_call_of_the_driver(program, h100):
    host = program(
        """const auto api = open_driver();
        if (!api) return std::cout << api.error(), 0;
        CUdevice device = 0;
        size_t bytes = 0;
        CUPROBE_DRIVER_CALL(*api, cuDeviceGet)(&device, 0);
        CUPROBE_DRIVER_CALL(*api, cuDeviceTotalMem)(&bytes, device);  // Only _v2 gives 64 bits.
        std::cout << (bytes >> 30) << ' ' << CUPROBE_DRIVER_CALL(*api, cuGraphDestroy)(0) << ' '
                  << !api->symbol("cuInit") << !api->symbol("cuAbsent") << !api->symbol(nullptr);
        """,
        f"-isystem{cuda_include()}",
        before="#include <cuda.h>",
    )
    assert must(host, env=h100) == "79 500 011"
    assert "is not there" in must(host, env=NO_DRIVER)
    assert "libcuda" not in must("readelf", "-d", host)


@pytest.mark.parametrize(
    "flags, wanted", [([], "0 1"), (["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"], "2 1")]
)
def test_cu_get_proc_address_asks_for_the_programs_kind_of_stream(
    program, library, h100, flags, wanted
):
    source = "int cuGetProcAddress_v2(char* name, void** f, int v, long flags) { return flags; }"
    driver = library(
        "libechoes.so", source=source, needs=[h100["LD_LIBRARY_PATH"] + "/libcuda.so.1"]
    )
    host = program(
        """const auto api = open_driver({argv[1]});
        const auto find = CUPROBE_DRIVER_CALL(*api, cuGetProcAddress);
        std::cout << find("cuInit", nullptr, 12000, 0, nullptr) << ' '
                  << find("cuInit", nullptr, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);""",
        f"-isystem{cuda_include()}",
        *flags,
        before="#include <cuda.h>",
    )
    assert must(host, driver, env=h100) == wanted


def test_a_plugin_without_cuda_is_no_cuda_back_end(program, library, h100):
    host = program("const auto c = choose_backend(argv[1]); std::cout << c.usable << c.message;")
    said = must(host, library("cpu.so"), env=h100)
    assert said == "0The plug-in cpu.so has no device code, and no tie to CUDA."
    loads_the_driver = library("own.so", source='const char* wanted = "cuInit";')
    assert must(host, loads_the_driver, env=h100).startswith("1CUDA will run")


@pytest.mark.parametrize("standard", ["c++11", "c++14"])
def test_an_older_standard_gets_one_error(standard):
    check = ["c++", f"-std={standard}", "-fsyntax-only", f"-I{SOURCE}/include", "-xc++", "-"]
    errors = run(*check, stdin=b"#include <cuprobe/cuprobe.hpp>").stderr
    assert errors.count("error:") == 1 and "include cuprobe.h." in errors
    must(*check, stdin=b"#include <cuprobe/cuprobe.h>")


def test_the_log_names_the_places_tried(host, h100, tmp_path):
    log = run(host, "probe", env={**h100, "CUPROBE_LOG": "debug"}).stderr
    assert f"loaded {h100['LD_LIBRARY_PATH']}/libcuda.so.1" in log
    if json.loads(must(host, "probe"))["driver"]["path"]:
        pytest.skip("this machine has a libcuda of its own")
    log = run(host, "probe", env={"LD_LIBRARY_PATH": tmp_path, "CUPROBE_LOG": "debug"}).stderr
    for folder in [tmp_path, "/usr/lib/wsl/lib"]:
        assert f"there is no {folder}/libcuda.so.1" in log
    assert "no NVIDIA driver" in run(host, "probe", env={"CUPROBE_LOG": "info"}).stderr


def test_lines_reach_a_hosts_spdlog(program, h100):
    flags = run("pkg-config", "--cflags", "--libs", "spdlog")
    if flags.returncode != 0:
        pytest.skip("spdlog is not installed")
    host = program(
        """const auto logger = spdlog::default_logger();
        logger->set_pattern("%l: %v");
        log_to(logger);
        probe();
        logger->set_level(spdlog::level::debug);
        log_to(logger);
        driver_version({"/absent/{}"}).error();
        log_to(nullptr);
        probe();""",
        *flags.stdout.split(),
        before="#include <cuprobe/spdlog.hpp>",
    )
    ready, tried, absent = must(host, env=h100).splitlines()
    assert ready == "info: the driver is ready, with 1 device"
    assert tried.startswith("debug: tried /absent/{}") and absent.startswith("info: ")


def test_a_sandbox_that_refuses_threads(host_with, library, h100):
    host, kernels = host_with(source=REFUSE_THREADS), library("libk.so", "sm_90")
    for question in ["line", "isolated_line"]:
        assert "[compiled for sm_90]" in must(host, question, kernels, env=h100)
    assert json.loads(must(host, "choose", kernels, env=h100))["chosen"] == 0
