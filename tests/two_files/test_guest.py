"""The two files inside other people's libraries and sources."""

import re
import shutil
from pathlib import Path

import pytest
from adopters import GCC_WARNINGS, MINGW, PROBE_ONLY, compile_two_files, needs
from harness import NO_DRIVER, SOURCE, fake_driver, must, run, write

# A library that embeds the two files. It counts the lines that its own callback hears, and says
# which version its C and its C++ calls reach.
EMBEDDER = """
    #include <cstdio>
    #include "cuprobe.h"
    #include "cuprobe.hpp"
    static int lines;
    extern "C" __attribute__((visibility("default"))) void NAME(int step) {
      if (step == 0) cuprobe::set_log_callback([](cuprobe::LogLevel, std::string_view) { ++lines; },
                                               cuprobe::LogLevel::info);
      int count = 0;
      if (step == 1) cuprobe_device_count(nullptr, &count);
      if (step == 2) std::printf("%d %s %s;", lines, cuprobe::library_version(),
                                 cuprobe_library_version());
    }"""
USES_BOTH = """
    void first(int), second(int);
    int main(void) { first(0); second(0); first(1); first(2); second(2); return 0; }"""
UNLOADS_ONE = """
    #include <dlfcn.h>
    static void call(void* plugin, int step) { ((void (*)(int))dlsym(plugin, "plugin"))(step); }
    int main(int argc, char** argv) {
      void* first = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
      void* second = dlopen(argv[2], RTLD_NOW);
      call(first, 0), call(second, 0);
      dlclose(second);
      call(first, 1), call(first, 2);
      return 0;
    }"""


def embedder(files, name, folder, *flags):
    source = write(folder / f"{name}.cpp", EMBEDDER)
    compiler = ["g++", "-std=c++17", "-fPIC", f"-I{files}", f"-DNAME={name}"]
    must(*compiler, *flags, "-c", source, "-o", folder / f"{name}.o")
    return folder / f"{name}.o"


def version_of(files):
    return re.search(r"cuprobe ([\d.]+),", (files / "cuprobe.h").read_text())[1]


def test_a_plugin_exports_nothing_of_ours_and_keeps_its_own_log(files, loader, tmp_path):
    plugin = tmp_path / "first.so"
    must("g++", "-shared", embedder(files, "plugin", tmp_path, "-O2"), loader, "-o", plugin)
    exported = must("nm", "-D", "--defined-only", plugin)
    assert re.findall(r" (?:_Z(?:T[VIS]|Z)?NK?7cuprobe|cuprobe_)\w*", exported) == []

    must("cc", write(tmp_path / "main.c", UNLOADS_ONE), "-ldl", "-o", tmp_path / "app")
    said = must(
        tmp_path / "app", plugin, shutil.copy(plugin, tmp_path / "second.so"), env=NO_DRIVER
    )
    assert said.startswith("1 ")


@pytest.mark.parametrize("difference", ["version", "form", "word"])
def test_two_static_libraries_each_keep_their_own_copy(
    files, loader, probe_only, tmp_path, difference
):
    ours = version_of(files)
    other_files, flags, theirs, other = files, [PROBE_ONLY], ours, loader
    if difference == "version":
        other_files, theirs = tmp_path / "other", ours.rpartition(".")[0] + ".99"
        for name in ["cuprobe.h", "cuprobe.hpp", "cuprobe.cpp"]:
            text = (files / name).read_text()
            write(other_files / name, re.sub(r"(CUPROBE_VERSION_PATCH) \d+", r"\1 99", text))
    flags = {"version": flags, "form": [], "word": [*flags, "-DCUPROBE_COPY=mine"]}[difference]
    if difference != "form":
        other = compile_two_files(other_files, tmp_path / "other.o", *flags)

    first = embedder(files, "first", tmp_path, PROBE_ONLY)
    second = embedder(other_files, "second", tmp_path, *flags)
    must("ar", "rcs", "libfirst.a", first, probe_only, cwd=tmp_path)
    must("ar", "rcs", "libsecond.a", second, other, cwd=tmp_path)
    main = write(tmp_path / "main.c", USES_BOTH)
    must("cc", main, "libfirst.a", "libsecond.a", "-lstdc++", "-lm", cwd=tmp_path)
    assert must(tmp_path / "a.out", env=NO_DRIVER) == f"1 {ours} {ours};0 {theirs} {theirs};"


def test_a_library_exports_the_c_api_on_request(files, tmp_path):
    exporting = compile_two_files(files, tmp_path / "cuprobe.o", PROBE_ONLY, "-DCUPROBE_EXPORT")
    must("g++", "-shared", exporting, "-o", tmp_path / "libmine.so")
    assert " T cuprobe_device_count\n" in must("nm", "-D", tmp_path / "libmine.so")


def test_cuprobe_cpp_needs_only_cuprobe_hpp(files, tmp_path):
    for name in ["cuprobe.hpp", "cuprobe.cpp"]:
        shutil.copy(files / name, tmp_path)
    assert "cuprobe_header_line" in must("g++", "-std=c++17", "-E", "cuprobe.cpp", cwd=tmp_path)


UNITY = """
    #include <X11/Xlib.h>
    #include <zstd.h>
    #define MIN(a, b) 41
    #define ERROR 42
    #define max(a, b) 43
    #include "cuprobe.cpp"
    #include "cuprobe.h"
    #include <lz4.h>

    static_assert(MIN(0, 0) == 41 && ERROR == 42 && max(0, 0) == 43 && ZSTD_VERSION_MAJOR == 1);
    #if defined(KB) || defined(CUPROBE_TWO_FILES) || defined(LZ4_FORCE_INLINE) || !defined(Status)
    #error a macro was left behind or lost
    #endif
    struct Holder {
      cuprobe::Device device;
      Window window;  // Xlib's, and not ours.
    };
    int main() {
      static_assert(!__builtin_has_attribute(main, optimize));
      const int unused = 0;
      std::printf("%s %d", cuprobe::header_line().c_str(), LZ4_versionNumber() > 0);
    }"""


@pytest.mark.skipif(not Path("/usr/include/X11/Xlib.h").exists(), reason="needs Xlib's headers")
def test_a_unity_build_keeps_its_macros_names_flags_and_warnings(files, tmp_path):
    source = write(tmp_path / "unity.cpp", UNITY)
    flags = ["-std=c++17", f"-I{files}", *GCC_WARNINGS, "-Wno-error"]
    done = run("g++", *flags, source, "-llz4", "-o", tmp_path / "app")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"warning: .*\[(.*)\]", done.stderr) == ["-Wunused-variable"]
    assert must(tmp_path / "app", env=fake_driver(tmp_path)).endswith("[no device code] 1")


def test_the_source_leaves_no_macro_but_the_headers(files):
    def macros(name):
        listed = must("g++", "-std=c++17", "-E", "-dD", "-xc++", "-", stdin=name, cwd=files)
        ours, file = set(), ""
        for line in listed.splitlines():
            if line.startswith("# "):
                file = line.split('"')[1]
            elif line.startswith("#define") and file.startswith("cuprobe"):
                ours.add(re.match(r"#define (\w+)", line)[1])
        return ours

    headers = b'#include "cuprobe.hpp"\n#include "cuprobe.h"\n'
    source = b'#include "cuprobe.cpp"\n'
    own = macros(source) - macros(headers)
    asks = "".join(f"#ifdef {name}\nleft_behind_{name}\n#endif\n" for name in own).encode()
    output = must("g++", "-std=c++17", "-E", "-xc++", "-", stdin=source + asks, cwd=files)
    assert len(own) > 100 and re.findall(r"left_behind_\w+", output) == []


@needs(MINGW)
def test_after_all_of_windows_h(files):
    # MinGW's standard library would define NOMINMAX, which Microsoft's does not.
    windows = "#include <windows.h>\n#define min(a, b) 0\n#define max(a, b) 0\n"
    check = [MINGW, "-std=c++17", "-fsyntax-only", "-w", f"-I{files}", f"-I{SOURCE}/include"]
    standard = "#include <bits/stdc++.h>\n"  # Those macros would break it.
    for header in ['"cuprobe.cpp"', "<cuprobe/cuprobe.hpp>"]:
        source = f"{standard}{windows}#include {header}\nstatic_assert(min(1, 2) == ERROR);"
        must(*check, "-xc++", "-", stdin=source.encode())
