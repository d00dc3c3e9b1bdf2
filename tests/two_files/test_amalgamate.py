"""What scripts/amalgamate writes, under each compiler, held against the ordinary build."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    FIXTURES,
    LINK_CUPROBE,
    NO_DRIVER,
    PLUGIN,
    PROGRAMS,
    SAMPLES,
    SOURCE,
    T4,
    cuda_include,
    document,
    fake_driver,
    must,
    needs_nvcc,
    nvcc,
    run,
    write,
)

ANSWERS = Path(__file__).parent / "answers.cpp"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
MINGW = "x86_64-w64-mingw32-g++-posix"


def needs(compiler):
    return pytest.mark.skipif(not shutil.which(compiler), reason=f"{compiler} is not on PATH")


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_files")
    must(SOURCE / "scripts/amalgamate", folder)
    return folder


@pytest.fixture(scope="session")
def loader(files):
    must("g++", "-std=c++17", "-O2", "-fPIC", *STRICT, "-c", "cuprobe.cpp", cwd=files)
    return files / "cuprobe.o"


@pytest.fixture
def build(files, loader, tmp_path):
    def program(compiler, *arguments):
        must(compiler, f"-I{files}", *arguments, loader, "-lstdc++", "-lm", "-o", tmp_path / "app")
        return tmp_path / "app"

    return program


@pytest.fixture(scope="session")
def assert_same_answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    link = [*LINK_CUPROBE, f"-Wl,-rpath,{BUILD}/src/core"]
    must("g++", "-std=c++17", ANSWERS, *link, "-o", folder / "app")
    found = document("scan", PROGRAMS, SAMPLES, FIXTURES / "selection", PLUGIN, exit=None)["files"]
    on_linux = [file for file in found if file["format"] in ("elf", "fatbin", "cubin", "ptx")]
    assert {"lz4", "zstd"} <= {name for file in on_linux for name in file["compression"]}
    inputs = [file["path"] for file in on_linux]
    machines = [fake_driver(folder / "h100"), fake_driver(folder / "t4", [T4]), NO_DRIVER]

    def compare(program):
        for env in machines:
            assert must(program, *inputs, env=env) == must(folder / "app", *inputs, env=env)

    return compare


def test_gcc(build, assert_same_answers):
    assert_same_answers(build("g++", "-std=c++17", *STRICT, ANSWERS))


@needs("clang++")
def test_clang(files, tmp_path, assert_same_answers):
    sources = [f"-I{files}", ANSWERS, files / "cuprobe.cpp"]
    must("clang++", "-std=c++17", *STRICT, *sources, "-o", tmp_path / "app")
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
    must(MINGW, "-std=c++17", *STRICT, *sources, "-o", tmp_path / "app.exe")
    assert (tmp_path / "app.exe").read_bytes().startswith(b"MZ")


@pytest.mark.parametrize("compiler, name", [("gcc", "c99"), ("g++", "c++11")])
def test_the_c_header(build, tmp_path, compiler, name):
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
    program = build(compiler, f"-std={name}", *STRICT, write(tmp_path / "main.c", source))
    said = must(program, env=fake_driver(tmp_path))
    assert said.startswith("NVIDIA H100") and said.endswith("[no device code] 0")


@pytest.mark.parametrize("name", ["cuprobe.hpp", "cuprobe.cpp"])
def test_an_older_standard_gets_one_error(files, name):
    assert run("g++", "-std=c++14", "-fsyntax-only", files / name).stderr.count("error:") == 1


def test_a_crash_of_the_driver_stays_in_the_fork(build, tmp_path):
    env = {**fake_driver(tmp_path, cuInit="crash"), "CUPROBE_LOG": "warning"}
    done = run(build("g++", ANSWERS), env=env)
    assert done.returncode == 0 and done.stdout.startswith("No CUDA GPU (crashed)")
    assert "helper" not in done.stderr


def test_the_driver_example(build, tmp_path):
    example = SOURCE / "examples/launch_ptx.cpp"
    program = build("g++", "-std=c++17", *STRICT, f"-isystem{cuda_include()}", example)
    assert run(program, env=NO_DRIVER).stderr.startswith("No kernel can run here: the libcuda")
    # The fake loads a module, and has no call that would find a kernel in it.
    assert run(program, env=fake_driver(tmp_path)).stderr == "cuModuleGetFunction gave error 500\n"


def test_it_adds_under_500_kb_and_needs_no_library(build, tmp_path):
    empty = write(tmp_path / "empty.cpp", "int main() {}")
    must("g++", "-s", empty, "-o", tmp_path / "empty")
    program = build("g++", "-s", empty)
    assert program.stat().st_size - (tmp_path / "empty").stat().st_size < 500_000
    needed = set(re.findall(r"NEEDED.*\[([\w+]+)", must("readelf", "-d", program)))
    assert needed <= {"libstdc++", "libm", "libgcc_s", "libc", "ld"}


def test_what_the_headers_declare_is_defined(files, loader):
    headers = (files / "cuprobe.hpp").read_text() + (files / "cuprobe.h").read_text()
    declared = re.findall(r"^[^#\n]*CUPROBE_(?:C_)?API [^(\n]*?(\w+|<<)\(", headers, re.M)
    symbols = must("nm", "-C", "--defined-only", "--extern-only", loader)
    defined = re.findall(r" T (?:cuprobe::)?(?:DriverApi::)?(?:operator)?(\w+|<<)", symbols)
    assert len(declared) > 50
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
