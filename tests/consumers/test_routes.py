import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    FIXTURES,
    NO_DRIVER,
    NVCC,
    PROGRAMS,
    QUICK_BUILD,
    SOURCE,
    must,
    nvcc,
    run,
    write,
)

HERE = Path(__file__).parent
FATBIN = FIXTURES / "selection/images/compute_80-13.0.fatbin"  # Compressed with zstd.
# A folder with another nvcc, and other versions of the libraries that we use.
OTHERS = Path(os.environ.get("CUPROBE_OTHER_VERSIONS", "/nonexistent"))
RUNTIMES = {"c", "m", "dl", "pthread", "stdc++", "gcc_s"}


@pytest.fixture
def project(tmp_path):
    def make(name=None):
        if name:
            shutil.copytree(HERE / name, tmp_path, dirs_exist_ok=True)
        embed = (SOURCE / "tests/helpers/embedded_fatbin.h").read_text()
        write(tmp_path / "embedded_fatbin.h", f'#define EMBEDDED_FATBIN "{FATBIN}"\n{embed}')
        for source in HERE.glob("*.cpp"):
            shutil.copy(source, tmp_path)
        return tmp_path

    return make


def pkg_config(prefix, name="cuprobe", static=False):
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = must("pkg-config", "--cflags", "--libs", *["--static"] * static, name, env=env).split()
    return [f"-l:lib{flag[2:]}.a" if static and "-lcuprobe" in flag else flag for flag in flags]


def header_line(program, prefix=""):
    return run(program, env={**NO_DRIVER, "LD_LIBRARY_PATH": f"{prefix}/lib"})


def assert_works(program, prefix=""):
    done = header_line(program, prefix)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("[compiled for compute_80]\n")


def assert_gates(*command, prefix=""):
    folder = Path(command[0]).parent
    for name, exit in [("native", 0), ("cubin_too_old", 1)]:
        with zipfile.ZipFile(folder / "package.zip", "w", zipfile.ZIP_DEFLATED) as package:
            package.write(PROGRAMS / name, name)
        done = run(*command, folder / "package.zip", env={"LD_LIBRARY_PATH": f"{prefix}/lib"})
        assert done.returncode == exit, done.stderr


def needed(binary):
    return set(re.findall(r"\(NEEDED\).*\[lib(.+?)\.so", must("readelf", "-d", binary)))


def is_shared(program):
    return "cuprobe" in needed(program)


def assert_exports_nothing_of_ours(folder, libraries):
    include = f"-I{SOURCE}/include"
    flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", include, "-o", "plugin.so"]
    whole = ["-Wl,--whole-archive", *libraries, "-Wl,--no-whole-archive"]
    must("g++", *flags, "plugin.cpp", *whole, cwd=folder)
    exported = must("nm", "-D", "--defined-only", folder / "plugin.so").splitlines()
    # A demangled template starts with its return type, which does not say whose it is.
    assert [line for line in exported if re.match(r"\w+ \w (_Z[A-Z]*7)?cuprobe", line)] == []


def cmake(folder, *options, target="all"):
    must("cmake", "-S", folder, "-B", folder / "build", "-GNinja", *options)
    must("cmake", "--build", folder / "build", "--target", target, "--parallel", os.cpu_count())
    return folder / "build"


def test_meson_subproject(project, repository):
    folder = project("meson_subproject")
    wrap = f"[wrap-git]\nurl = file://{repository}\nrevision = main\n"
    provide = "[provide]\ndependency_names = cuprobe, cuprobe-survey\n"
    write(folder / "subprojects/cuprobe.wrap", wrap + provide)
    options = ["--force-fallback-for=cuprobe", *QUICK_BUILD]
    output = must("meson", "setup", "build", *options, cwd=folder)
    output += must("ninja", "-C", "build", cwd=folder)
    assert "warning" not in output.lower()
    assert_works(folder / "build/consumer")
    assert list(folder.rglob("libcuprobe_survey.a")) == []
    must("ninja", "-C", "build", "gate", cwd=folder)
    assert_gates(folder / "build/gate")

    def introspect(what):
        return json.loads(must("meson", "introspect", "build", what, cwd=folder))

    programs = {each["name"] for each in introspect("--targets") if each["type"] == "executable"}
    assert programs == {"consumer", "gate", "cuprobe-helper"}  # The last goes into the library.
    assert [Path(path).name for path in introspect("--installed")] == ["consumer"]
    assert introspect("--tests") == []


def test_fetch_content(project, repository):
    folder = project("fetch_content")
    unity = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=60"]
    build = cmake(folder, f"-DCUPROBE_URL=file://{repository}", *unity, target="consumer")
    assert_works(build / "consumer")
    assert list(build.rglob("libcuprobe_survey.a")) == []
    cmake(folder)
    assert_gates(build / "gate")
    assert_works(build / "fully_static")
    assert_exports_nothing_of_ours(folder, build.rglob("libcuprobe*.a"))

    # The host exports a static library of its own. Ours are installed with it only on request.
    must("cmake", "--install", build, "--prefix", folder / "plain")
    assert (folder / "plain/lib/libplugin.a").exists()
    assert list((folder / "plain").rglob("*cuprobe*")) == []
    cmake(folder, "-DCUPROBE_INSTALL=ON")
    must("cmake", "--install", build, "--prefix", folder / "with_ours")
    shutil.rmtree(build)
    build = cmake(project("find_package"), f"-DCMAKE_PREFIX_PATH={folder}/with_ours")
    assert_works(build / "consumer")
    assert_gates(build / "gate")


def test_only_our_headers_are_installed(prefix):
    def headers(root):
        return {file.relative_to(root) for file in (root / "include").rglob("*")}

    assert headers(prefix) == headers(SOURCE)


def test_the_standalone_command_needs_only_the_runtimes(prefix, tmp_path):
    command = shutil.copy(prefix / "bin/cuprobe", tmp_path)
    assert needed(command) <= RUNTIMES
    assert b"libarchive.so" not in Path(command).read_bytes()
    assert "compute_80" in must(command, "scan", FATBIN)
    assert_gates(command, "check", "--gpu=H100")


def test_the_loader_library_needs_only_its_codecs(prefix):
    assert needed(prefix / "lib/libcuprobe.so") <= RUNTIMES | {"zstd", "lz4"}
    undefined = must("nm", "-C", "--undefined-only", prefix / "lib/libcuprobe.a")
    assert re.findall(r" U (?:archive_|inflate|crc32|isal_|lzma_|BZ2_).*", undefined) == []


def test_a_static_link_exports_nothing_of_ours(project, prefix):
    assert_exports_nothing_of_ours(project(), prefix.glob("lib/libcuprobe*.a"))


def test_probe_alone_links_with_the_static_library_alone(project, prefix):
    folder = project()
    must("c++", f"-I{prefix}/include", "probe_only.cpp", prefix / "lib/libcuprobe.a", cwd=folder)
    must(folder / "a.out", env=NO_DRIVER)


def test_bindings_find_the_library_by_its_major_version(prefix):
    assert (prefix / "lib/libcuprobe.so.1").samefile(prefix / "lib/libcuprobe.so")


def test_probe_alone_is_small(project):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    if next(each["value"] for each in options if each["name"] == "optimization") == "0":
        pytest.skip("the build is not optimised")
    folder = project()
    build = ["g++", "-O2", "-s", "-Wl,--gc-sections", f"-I{SOURCE}/include"]
    must(*build, "probe_only.cpp", BUILD / "src/core/libcuprobe.a", "-o", "probe", cwd=folder)
    must(*build, write(folder / "empty.cpp", "int main() {}"), "-o", "empty", cwd=folder)
    must(folder / "probe", env=NO_DRIVER)
    assert (folder / "probe").stat().st_size - (folder / "empty").stat().st_size < 250_000
    assert b"Quadro" not in (folder / "probe").read_bytes()


@pytest.mark.parametrize("static", [False, True])
def test_find_package(project, prefix, static):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-Dcuprobe_USE_STATIC_LIBS={static}"]
    build = cmake(project("find_package"), *options)
    assert_works(build / "consumer")
    assert_gates(build / "gate")
    assert is_shared(build / "consumer") != static
    assert ("cuprobe_survey" in needed(build / "gate")) != static
    assert "cuprobe_survey" not in needed(build / "consumer")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_without_exceptions(project, prefix, compiler, static):
    folder = project()
    strict = ["-std=c++17", "-fno-exceptions", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    must(compiler, *strict, "main.cpp", *pkg_config(prefix, static=static), cwd=folder)
    assert_works(folder / "a.out", prefix)
    assert is_shared(folder / "a.out") != static

    must(compiler, *strict, "gate.cpp", *pkg_config(prefix, "cuprobe-survey", static), cwd=folder)
    assert_gates(folder / "a.out", prefix=prefix)
    assert ("cuprobe_survey" in needed(folder / "a.out")) != static


def test_a_fully_static_program(project, prefix):
    folder = project()
    must("g++", "-static", "main.cpp", *pkg_config(prefix, static=True), cwd=folder)
    assert_works(folder / "a.out")
    assert needed(folder / "a.out") == set()
    must("g++", "-static", "gate.cpp", *pkg_config(prefix, "cuprobe-survey", True), cwd=folder)
    must(folder / "a.out", PROGRAMS / "native")


@pytest.mark.parametrize("compiler", [NVCC, OTHERS / "bin/nvcc"], ids=["nvcc", "other nvcc"])
def test_from_a_cu_file(prefix, tmp_path, compiler):
    if not compiler or not os.path.exists(compiler):
        pytest.skip("that nvcc is not installed")
    source = SOURCE / "examples/benchmark.cu"
    program = nvcc(tmp_path / "app", source, "-arch=sm_80", *pkg_config(prefix), compiler=compiler)
    assert "[compiled for sm_80, compute_80]" in header_line(program, prefix).stdout


@pytest.mark.skipif(not OTHERS.exists(), reason="CUPROBE_OTHER_VERSIONS is not set")
def test_beside_the_hosts_own_libraries(project, prefix):
    folder = project()
    theirs = ["-DSPDLOG_FMT_EXTERNAL", "-DFMT_HEADER_ONLY", f"-I{OTHERS}/include"]
    must("g++", "-std=c++17", "-c", "own_libraries.cpp", f"-I{SOURCE}/include", *theirs, cwd=folder)
    libraries = [prefix / "lib/libcuprobe.a", OTHERS / "lib/libzstd.a", "-llz4"]
    for linker in ["bfd", "gold", "lld", "mold"]:
        must("g++", f"-fuse-ld={linker}", "own_libraries.o", *libraries, cwd=folder)
        output = must(folder / "a.out", env=NO_DRIVER)
        assert "cuprobe: tried" in output and "[compiled for compute_80]" in output
    assert must("pkg-config", "--modversion", "libzstd").strip() not in output
    assert "] [cuprobe] [info] " in run(folder / "a.out", env={"CUPROBE_LOG": "info"}).stderr


@pytest.mark.skipif(not OTHERS.exists(), reason="CUPROBE_OTHER_VERSIONS is not set")
def test_the_newest_spdlog_builds_and_does_nothing_at_load_time(tmp_path):
    source = SOURCE / "src/core/base/log_spdlog.cpp"
    ours = [f"-I{SOURCE}/include", f"-I{SOURCE}/src", "-Wall", "-Wextra", "-Werror"]
    theirs = ["-DSPDLOG_FMT_EXTERNAL", f"-isystem{OTHERS}/include"]
    must("g++", "-std=c++17", "-c", source, *ours, *theirs, "-o", tmp_path / "log.o")
    assert ".init_array" not in must("readelf", "-S", tmp_path / "log.o")


def test_the_static_library_defines_no_name_of_theirs(prefix):
    lines = must("nm", "-C", "--defined-only", "--extern-only", *prefix.glob("lib/libcuprobe*.a"))
    assert "cuprobe_spdlog::" in lines
    assert re.findall(r"\b(?:nlohmann|spdlog|fmt)::", lines) == []


@pytest.mark.parametrize(
    ("setting", "tag"),
    [("-D_GLIBCXX_USE_CXX11_ABI=0", "old_libstdcxx_abi"), ("-D_GLIBCXX_DEBUG", "glibcxx_debug")],
)
def test_a_host_with_other_layouts_gets_a_link_error(project, prefix, setting, tag):
    done = run("g++", setting, "main.cpp", *pkg_config(prefix), cwd=project())
    assert done.returncode != 0 and tag in done.stderr
