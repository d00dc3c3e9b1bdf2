"""The macros that choose what the two files hold, and the form for other compilers."""

import re

from adopters import ANSWERS, GCC_WARNINGS, PROBE_ONLY, compile_two_files
from harness import NO_DRIVER, SOURCE, fake_driver, must, run, write

LIST_GPUS = SOURCE / "examples/list_gpus.cpp"
GNU_EXTENSION = re.compile(
    r"__attribute__|__builtin_(?!cpu)|__asm|__int128|__extension__|cxxabi|cpuid\.h|"
    r"#pragma (?:GCC|clang)|_Pragma"
)


def test_probe_only_lists_the_gpus_in_under_150_kb(files, probe_only, tmp_path):
    flags = ["-std=c++17", "-s", f"-I{files}", PROBE_ONLY, *GCC_WARNINGS]
    must("g++", *flags, LIST_GPUS, probe_only, "-o", tmp_path / "app")
    assert must(tmp_path / "app", env=fake_driver(tmp_path)).startswith("NVIDIA H100 80GB HBM3 (")
    assert must(tmp_path / "app", env=NO_DRIVER).startswith("No CUDA GPU (not_installed)")
    assert (tmp_path / "app").stat().st_size < 150_000
    assert not re.search("zstd_decoder|lz4_decoder|Container", must("nm", "-C", probe_only))


def test_probe_only_defines_all_that_it_declares(files, probe_only):
    preprocess = ["g++", "-std=c++17", "-E", PROBE_ONLY, "-include", files / "cuprobe.h"]
    headers = must(*preprocess, files / "cuprobe.hpp")
    declared = set(re.findall(r'\("hidden"\)\)\) [^(]*?(\w+)\(', headers))
    defined = set(re.findall(r" T (?:\w+::)*(\w+)", must("nm", "-C", probe_only)))
    assert {"probe", "open_driver", "set_log_callback"} < declared <= defined


def test_the_systems_codecs_and_the_portable_form(files, tmp_path, assert_same_answers):
    forms = ["-DCUPROBE_SYSTEM_CODECS", "-DCUPROBE_PORTABLE", "-fno-rtti"]
    loader = compile_two_files(files, tmp_path / "cuprobe.o", *forms, *GCC_WARNINGS)
    link = [ANSWERS, loader, "-lzstd", "-llz4"]
    must("g++", "-std=c++17", f"-I{files}", *forms, *link, "-o", tmp_path / "app")
    needed = must("nm", "--undefined-only", loader)
    assert "ZSTD_decompressDCtx" in needed and "LZ4_decompress_safe" in needed
    assert "__cxa_demangle" not in needed
    assert_same_answers(tmp_path / "app", without_kernel_names=True)


def test_microsofts_compiler_would_meet_all_the_code_and_no_gnu_extension(files, tmp_path):
    """The preprocessor alone, with that compiler's macros and without the system's headers."""
    for name in ["cuprobe.hpp", "cuprobe.cpp"]:
        write(tmp_path / name, re.sub(r"(?m)^#include <(.*)>", r'"\1"', (files / name).read_text()))
    macros = ["_MSC_VER=1938", "_MSVC_LANG=201703L", "__cplusplus=199711L", "_CPPUNWIND", "_WIN32"]
    flags = [
        "-undef",
        "-U__has_attribute",
        "-U__has_builtin",
        "-nostdinc",
        "-xc",
        *(f"-D{macro}" for macro in [*macros, "_M_X64"]),
    ]
    done = run("cpp", "-w", *flags, tmp_path / "cuprobe.cpp")
    assert done.returncode == 0, done.stderr
    assert "std::string header_line(const Machine& machine, int device_index) {" in done.stdout
    assert '"windows.h"' in done.stdout and '"unistd.h"' not in done.stdout
    assert [line for line in done.stdout.splitlines() if GNU_EXTENSION.search(line)] == []


def test_only_two_headers_use_gnu_extensions():
    sources = [*SOURCE.glob("src/core/*/*.?pp"), *SOURCE.glob("include/cuprobe/*")]
    users = {path.name for path in sources if GNU_EXTENSION.search(path.read_text())}
    assert users == {"export.h", "compiler.hpp"}
