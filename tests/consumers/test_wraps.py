"""The fallbacks' wiring, with stand-in archives made from this machine's headers."""

import configparser
import hashlib
import json
import re
import shutil
from pathlib import Path

from harness import must, write

# For each wrap: the dependency, where its archive keeps the headers, and which those are.
WRAPS = {
    "nlohmann_json": ("nlohmann_json", "include", "nlohmann"),
    "spdlog": ("spdlog", "include", "spdlog"),
    "cli11": ("CLI11", "include", "CLI"),
    "doctest": ("doctest", ".", "doctest"),
    "zstd": ("libzstd", "lib", "zstd*.h"),
    "lz4": ("liblz4", "lib", "lz4.h"),
}
# A source file that includes each.
USERS = {
    "nlohmann_json": "core/unity/reports.cpp",
    "spdlog": "base/log_spdlog.cpp",
    "cli11": "cli/command_line.cpp",
    "doctest": "helpers-unity0.cpp",
    "zstd": "core/unity/readers.cpp",
    "lz4": "core/unity/readers.cpp",
}


def stand_in(subprojects, name, scratch):
    wrap = subprojects / f"{name}.wrap"
    parser = configparser.ConfigParser()
    parser.read(wrap)
    pin = parser["wrap-file"]
    top = scratch / ("" if "lead_directory_missing" in pin else pin["directory"])

    _, folder, headers = WRAPS[name]
    (top / folder).mkdir(parents=True)
    must("cp", "-r", *Path("/usr/include").glob(headers), top / folder)
    write(top / "LICENSE")  # CMake would strip the archive's only entry, if that were a folder.
    overlay = (subprojects / "packagefiles" / name / "meson.build").read_text()
    for source in re.findall(r"'(\S+\.c)'", overlay):
        write(top / source, "typedef int stand_in;\n")

    archive = subprojects / "packagecache" / pin["source_filename"]
    kind = "zip" if archive.suffix == ".zip" else "gztar"
    write(archive, Path(shutil.make_archive(scratch, kind, scratch)).read_bytes())
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    wrap.write_text(wrap.read_text().replace(pin["source_hash"], digest))
    return pin["directory"]


def included_by(build, user):
    commands = json.loads((build / "compile_commands.json").read_text())
    entry = next(each for each in commands if each["file"].endswith(user))
    command = re.split(r" -MD | -o ", entry["command"])[0]
    return must("sh", "-c", f"{command} -M {entry['file']}", cwd=build)


def test_every_dependency_falls_back_to_its_wrap(repository, tmp_path):
    source, build = shutil.copytree(repository, tmp_path / "source"), tmp_path / "build"
    assert {wrap.stem for wrap in (source / "subprojects").glob("*.wrap")} == set(WRAPS)
    folders = {name: stand_in(source / "subprojects", name, tmp_path / name) for name in WRAPS}
    forced = ",".join(dependency for dependency, _, _ in WRAPS.values())
    # The stand-in is Debian's spdlog, which has no fmt of its own.
    options = [f"--force-fallback-for={forced}", "-Dcpp_args=-DSPDLOG_FMT_EXTERNAL"]
    must("meson", "setup", build, source, *options)

    for name, user in USERS.items():
        assert f"subprojects/{folders[name]}/" in included_by(build, user)

    # The codecs end up inside our library, and nothing of any wrap is installed.
    archived = must("ninja", "-C", build, "-t", "query", "src/core/libcuprobe.a")
    assert "zstd_decompress.c.o" in archived and "lz4.c.o" in archived
    installed = json.loads(must("meson", "introspect", build, "--installed"))
    assert not [path for path in installed if "subprojects" in path]
    assert "zstd" not in (build / "meson-private/cuprobe.pc").read_text()


def test_cmake_takes_nothing_from_outside_a_compilers_sysroot(repository, tmp_path):
    """This sysroot lacks nlohmann_json, spdlog and LZ4, and the package cache serves offline."""
    sysroot, build = tmp_path / "sysroot", tmp_path / "build"
    (sysroot / "usr/include").mkdir(parents=True)
    absent = ("nlohmann", "spdlog", "lz4")
    headers = [each for each in Path("/usr/include").iterdir() if each.stem not in absent]
    for path in [*headers, *Path("/").glob("lib*"), *Path("/usr").glob("lib*")]:
        (sysroot / path.relative_to("/")).symlink_to(path)
    compiler = write(tmp_path / "bin/c++", f'#!/bin/sh\nexec g++ --sysroot={sysroot} "$@"\n')
    compiler.chmod(0o755)
    source = shutil.copytree(repository, tmp_path / "source")
    for name in ["nlohmann_json", "lz4"]:
        stand_in(source / "subprojects", name, tmp_path / name)

    options = [f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    must("cmake", "-S", source / "cmake", "-B", build, *options)
    assert "cuprobe_nlohmann_json-src/include/" in included_by(build, USERS["nlohmann_json"])
    assert "cuprobe_lz4-src/lib/lz4.h" in included_by(build, USERS["lz4"])
    assert f"CUPROBE_zstd_INCLUDE:PATH={sysroot}/" in (build / "CMakeCache.txt").read_text()
    assert "log_plain.cpp" in (build / "compile_commands.json").read_text()
