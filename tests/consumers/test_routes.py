import json
import os
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    FIXTURES,
    NO_DRIVER,
    NVCC,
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


def pkg_config(prefix, *options):
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    return must("pkg-config", "--cflags", "--libs", *options, "cuprobe", env=env).split()


def header_line(program, prefix=""):
    return run(program, env={**NO_DRIVER, "LD_LIBRARY_PATH": f"{prefix}/lib"})


def assert_works(program, prefix=""):
    done = header_line(program, prefix)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("[compiled for compute_80]\n")


def is_shared(program):
    return "libcuprobe.so.1" in must("readelf", "-d", program)


def cmake(folder, *options):
    must("cmake", "-S", folder, "-B", folder / "build", "-GNinja", *options)
    must("cmake", "--build", folder / "build")
    return folder / "build/consumer"


def test_meson_subproject(project, repository):
    folder = project("meson_subproject")
    wrap = f"url = file://{repository}\nrevision = main\n[provide]\ndependency_names = cuprobe\n"
    write(folder / "subprojects/cuprobe.wrap", "[wrap-git]\n" + wrap)
    output = must("meson", "setup", "build", "--force-fallback-for=cuprobe", cwd=folder)
    output += must("ninja", "-C", "build", cwd=folder)
    assert "warning" not in output.lower()
    assert_works(folder / "build/consumer")

    def introspect(what):
        return json.loads(must("meson", "introspect", "build", what, cwd=folder))

    programs = [each["name"] for each in introspect("--targets") if each["type"] == "executable"]
    assert programs == ["consumer"]
    assert [Path(path).name for path in introspect("--installed")] == ["consumer"]
    assert introspect("--tests") == []


def test_fetch_content(project, repository):
    assert_works(cmake(project("fetch_content"), f"-DCUPROBE_URL=file://{repository}"))


def test_only_our_headers_are_installed(prefix):
    def headers(root):
        return {file.relative_to(root) for file in (root / "include").rglob("*")}

    assert headers(prefix) == headers(SOURCE)


def test_the_standalone_command_needs_only_the_runtimes(prefix, tmp_path):
    command = shutil.copy(prefix / "bin/cuprobe", tmp_path)
    needed = must("readelf", "-d", command)
    assert not any(name in needed for name in ["zstd", "lz4", "archive", "cuprobe"])
    assert "compute_80" in must(command, "scan", FATBIN)


@pytest.mark.parametrize("static", [False, True])
def test_find_package(project, prefix, static):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-Dcuprobe_USE_STATIC_LIBS={static}"]
    program = cmake(project("find_package"), *options)
    assert_works(program)
    assert is_shared(program) != static


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_without_exceptions(project, prefix, compiler, static):
    folder = project()
    flags = pkg_config(prefix, *["--static"] * static)
    flags = ["-l:libcuprobe.a" if static and flag == "-lcuprobe" else flag for flag in flags]
    strict = ["-std=c++17", "-fno-exceptions", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    must(compiler, *strict, "main.cpp", *flags, cwd=folder)
    assert_works(folder / "a.out", prefix)
    assert is_shared(folder / "a.out") != static


@pytest.mark.parametrize("compiler", [NVCC, OTHERS / "bin/nvcc"], ids=["nvcc", "other nvcc"])
def test_from_a_cu_file(prefix, tmp_path, compiler):
    if not compiler or not os.path.exists(compiler):
        pytest.skip("that nvcc is not installed")
    source = SOURCE / "examples/benchmark.cu"
    program = nvcc(tmp_path / "app", source, "-arch=sm_80", *pkg_config(prefix), compiler=compiler)
    assert "[compiled for sm_80, compute_80]" in header_line(program, prefix).stdout


@pytest.mark.skipif(not OTHERS.exists(), reason="CUPROBE_OTHER_VERSIONS is not set")
def test_beside_the_hosts_own_libraries(project):
    folder = project()
    theirs = ["-DSPDLOG_FMT_EXTERNAL", "-DFMT_HEADER_ONLY", f"-I{OTHERS}/include"]
    must("g++", "-std=c++17", "-c", "own_libraries.cpp", f"-I{SOURCE}/include", *theirs, cwd=folder)
    libraries = [BUILD / "src/libcuprobe.a", OTHERS / "lib/libzstd.a", "-llz4"]
    for linker in ["bfd", "gold", "lld", "mold"]:
        must("g++", f"-fuse-ld={linker}", "own_libraries.o", *libraries, cwd=folder)
        output = must(folder / "a.out", env=NO_DRIVER)
        assert "cuprobe: tried" in output and "[compiled for compute_80]" in output
    assert must("pkg-config", "--modversion", "libzstd").strip() not in output


def test_the_static_library_defines_no_name_of_theirs():
    lines = must("nm", "-C", "--defined-only", "--extern-only", BUILD / "src/libcuprobe.a")
    ours = lines.replace("cuprobe_spdlog::", "").replace("cuprobe_fmt::", "")
    ours = ours.replace("cuprobe_nlohmann::", "")
    assert not any(name in ours for name in ["spdlog::", "fmt::", "nlohmann::"])


def test_a_host_on_the_old_abi_gets_a_link_error(project, prefix):
    done = run("g++", "-D_GLIBCXX_USE_CXX11_ABI=0", "main.cpp", *pkg_config(prefix), cwd=project())
    assert done.returncode != 0 and "old_libstdcxx_abi" in done.stderr
