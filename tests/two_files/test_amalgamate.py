"""What scripts/amalgamate writes, under each compiler, held against the ordinary build."""

import re
import sys

import pytest
from adopters import ANSWERS, C_WARNINGS, CLANG_WARNINGS, GCC_WARNINGS, MINGW, needs
from harness import (
    CLI,
    NO_DRIVER,
    SOURCE,
    cuda_include,
    fake_driver,
    must,
    needs_nvcc,
    nvcc,
    run,
    write,
)


def test_gcc(build, assert_same_answers):
    assert_same_answers(build("g++", "-std=c++17", *GCC_WARNINGS, ANSWERS))


@needs("clang++")
def test_clang(files, tmp_path, assert_same_answers):
    sources = [f"-I{files}", ANSWERS, files / "cuprobe.cpp"]
    must("clang++", "-std=c++17", *CLANG_WARNINGS, *sources, "-o", tmp_path / "app")
    assert_same_answers(tmp_path / "app")


@needs_nvcc
def test_nvcc(files, tmp_path):
    sources = [f"-I{files}", SOURCE / "examples/benchmark.cu", files / "cuprobe.cpp"]
    warnings = ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
    program = nvcc(tmp_path / "app", "-std=c++17", "-arch=sm_80", *warnings, *sources)
    line = run(program, env=fake_driver(tmp_path)).stdout.splitlines()[0]
    assert line.endswith("[WARNING: compiled for sm_80, NOT sm_90: running via PTX JIT]")


@needs(MINGW)
def test_mingw(files, tmp_path):
    sources = [f"-I{files}", ANSWERS, files / "cuprobe.cpp"]
    must(MINGW, "-std=c++17", *GCC_WARNINGS, *sources, "-o", tmp_path / "app.exe")
    assert (tmp_path / "app.exe").read_bytes().startswith(b"MZ")


@pytest.mark.parametrize(
    "compiler, name, warnings", [("gcc", "c99", C_WARNINGS), ("g++", "c++11", GCC_WARNINGS)]
)
def test_the_c_header(build, tmp_path, compiler, name, warnings):
    source = """#include "cuprobe.h"
        #include <stdio.h>
        int main(void) {
          char* line = NULL;
          int native = -1;
          if (cuprobe_header_line(NULL, NULL, &line) || cuprobe_runs_natively(NULL, &native)) {
            return 1;
          }
          printf("%s %d", line, native);
          cuprobe_string_free(line);
          return 0;
        }\n"""
    program = build(compiler, f"-std={name}", *warnings, write(tmp_path / "main.c", source))
    said = must(program, env=fake_driver(tmp_path))
    assert said.startswith("NVIDIA H100") and said.endswith("[no device code] 0")


@pytest.mark.parametrize("name", ["cuprobe.hpp", "cuprobe.cpp"])
def test_an_older_standard_gets_one_error(files, name):
    assert run("g++", "-std=c++14", "-fsyntax-only", files / name).stderr.count("error:") == 1


def test_a_build_without_exceptions_gets_one_error(files):
    errors = run(
        "g++", "-std=c++17", "-fno-exceptions", "-fsyntax-only", files / "cuprobe.cpp"
    ).stderr
    assert errors.count("error:") == 1 and "-fexceptions" in errors


def test_the_c_example(build, tmp_path):
    program = build("gcc", "-std=c99", *C_WARNINGS, SOURCE / "examples/device_info.c")
    said = must(program, env=fake_driver(tmp_path))
    assert "0: NVIDIA H100 80GB HBM3, sm_90, 132 SMs, 79 GiB, driver 13.0" in said
    assert must(program, env=NO_DRIVER) == "This program has no device code.\nThere is no GPU.\n"


@needs_nvcc
def test_c_gets_the_executables_targets(files, loader, tmp_path):
    kernel = write(tmp_path / "k.cu", "__global__ void k(int* a) { *a = 1; }")
    sources = [f"-I{files}", SOURCE / "examples/device_info.c", kernel, loader]
    program = nvcc(tmp_path / "app", "-arch=sm_80", *sources)
    assert "compiled for sm_80,compute_80.\n" in must(program, env=NO_DRIVER)


@needs("rustc")
def test_the_rust_example(probe_only, tmp_path):
    must("ar", "rcs", tmp_path / "libcuprobe.a", probe_only)
    must("rustc", "-Dwarnings", "-L.", SOURCE / "examples/device_info.rs", cwd=tmp_path)
    said = must(tmp_path / "device_info", env=fake_driver(tmp_path))
    assert said == "0: NVIDIA H100 80GB HBM3, sm_90, 132 SMs, 79 GiB\n"


def test_the_banner_names_every_version(files):
    ours = must(CLI, "--version").split()[-1]
    for name in ["cuprobe.cpp", "cuprobe.hpp", "cuprobe.h"]:
        banner = (files / name).read_text().partition("\n")[0]
        assert re.search(rf"cuprobe {ours}, .* zstd 1\.5\.\d+ and LZ4 1\.\d+\.\d+", banner)


def test_a_crash_of_the_driver_stays_in_the_fork(build, tmp_path):
    env = {**fake_driver(tmp_path, cuInit="crash"), "CUPROBE_LOG": "warning"}
    done = run(build("g++", ANSWERS), env=env)
    assert done.returncode == 0 and done.stdout.startswith("No CUDA GPU (crashed)")
    assert "helper" not in done.stderr


def test_the_driver_example(build, tmp_path):
    example = SOURCE / "examples/launch_ptx.cpp"
    program = build("g++", "-std=c++17", "-Wall", "-Werror", f"-isystem{cuda_include()}", example)
    assert run(program, env=NO_DRIVER).stderr.startswith("No kernel can run here: the libcuda")
    # The fake loads a module, and has no call that would find a kernel in it.
    assert run(program, env=fake_driver(tmp_path)).stderr == "cuModuleGetFunction gave error 500\n"


def test_it_adds_under_410_kb_and_needs_no_library(build, tmp_path):
    empty = write(tmp_path / "empty.cpp", "int main() {}")
    must("g++", "-s", empty, "-o", tmp_path / "empty")
    program = build("g++", "-s", empty)
    assert program.stat().st_size - (tmp_path / "empty").stat().st_size < 410_000
    needed = set(re.findall(r"NEEDED.*\[([\w+]+)", must("readelf", "-d", program)))
    assert needed <= {"libstdc++", "libm", "libgcc_s", "libc", "ld"}


def test_what_the_headers_declare_is_defined(files, loader):
    headers = (files / "cuprobe.hpp").read_text() + (files / "cuprobe.h").read_text()
    declared = re.findall(
        r"^[^#\n]*CUPROBE_(?:C_)?API [^(\n]*?\b(?:operator)?([a-z]\w*|<<)\(", headers, re.M
    )
    symbols = must("nm", "-C", "--defined-only", "--extern-only", loader)
    defined = re.findall(r" [TW] (?:\w+::)*(?:operator)?(\w+|<<)", symbols)
    assert len(declared) > 40
    assert [name for name in declared if defined.count(name) < declared.count(name)] == []


def test_the_decoders_are_private_and_have_their_notices(files, loader):
    assert not re.search(r" (ZSTD|LZ4|HUF|FSE|XXH)", must("nm", "--extern-only", loader))
    source = (files / "cuprobe.cpp").read_text()
    assert source.count("Redistribution and use in source and binary forms") == 2
    assert "Yann Collet" in source and "For Zstandard software" in source


def test_it_says_what_to_do_without_the_decoders(tmp_path):
    script = write(tmp_path / "scripts/amalgamate", (SOURCE / "scripts/amalgamate").read_bytes())
    pin = (SOURCE / "subprojects/zstd.wrap").read_text()
    mirror = tmp_path / "mirror.tar.gz"
    write(tmp_path / "subprojects/zstd.wrap", re.sub(r"https:\S+", mirror.as_uri(), pin))

    def failure():
        done = run(sys.executable, script, tmp_path / "out", env={"PATH": tmp_path})
        assert done.returncode == 1 and not (tmp_path / "out").exists()
        return done.stderr

    assert f"Save {mirror.as_uri()} as {tmp_path}/subprojects/packagecache/zstd-" in failure()
    write(mirror, "something else")
    assert "does not have the hash" in failure()
