import os
import shutil
import struct
import subprocess
import sys

from harness import PLUGIN, PROGRAMS, SAMPLES, cuprobe, document, fake_driver, must, paths, write

CODE = (SAMPLES / "13.2/k.o").read_bytes()


def test_targets_toolkit_sizes_and_coverage():
    (file,) = document("scan", PROGRAMS / "default_12", "--images", "--kernels")["files"]
    assert (file["cubin"], file["ptx"], file["toolkits"]) == (["sm_52"], ["compute_52"], ["12.4"])
    assert [size["target"] for size in file["sizes"]] == ["sm_52", "compute_52"]
    assert "sm_90" in file["coverage"]["jit"] and "sm_35" in file["coverage"]["fails"]
    assert len(file["image_list"]) == file["images"]
    assert [kernel["name"] for kernel in file["kernels"]] == ["first_kernel()"]


def test_every_sample_fits_the_schema():
    assert len(document("scan", SAMPLES, "--images", "--kernels")["files"]) > 40


def test_bad_inputs_are_named_and_the_others_still_reported(tmp_path):
    cut = write(tmp_path / "cut.o", CODE[:1000])
    result = document("scan", tmp_path / "missing", cut, "/dev/zero", PROGRAMS / "native", exit=2)
    assert {error["path"] for error in result["errors"]} == {
        str(tmp_path / "missing"),
        str(cut),
        "/dev/zero",
    }
    assert [file["cubin"] for file in result["files"]] == [["sm_90"]]


def test_the_driver_is_never_loaded(tmp_path):
    env = {**fake_driver(tmp_path), "LD_DEBUG": "files", "CUPROBE_LOG": "debug"}
    assert "libcuda" in cuprobe("devices", env=env).stderr
    for command in [["scan"], ["check", "--gpu", "H100"]]:
        assert "libcuda.so" not in cuprobe(*command, PROGRAMS / "native", env=env).stderr


def test_a_folder_gives_each_file_once_in_order(tmp_path):
    first, second = write(tmp_path / "a/one.o", CODE), write(tmp_path / "b/two.o", CODE)
    write(tmp_path / "notes.txt", "no code")
    os.link(first, tmp_path / "b/hard.o")
    (tmp_path / "b/soft.o").symlink_to(first)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "dangling").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    result = document("scan", tmp_path)
    assert [file["path"] for file in result["files"]] == [str(first), str(second)]
    assert result["files_without_code"] == 1


def test_exclude_takes_names_folders_and_paths(tmp_path):
    kept = write(tmp_path / "lib/keep.so", CODE)
    write(tmp_path / "tests/data/drop.o", CODE)
    for glob in ["*.o", "tests", "tests/", "tests/*", "*/data/*"]:
        assert paths(tmp_path, "--exclude", glob) == [str(kept)]


def test_names_cannot_reach_the_terminal_or_break_the_json(tmp_path):
    text = ".version 8.0\n.target sm_80\n.entry k()\n{\nret;\n}\n"
    write(tmp_path / os.fsdecode(b'a\x1b[31m"\n\xff.ptx'), text)
    assert len(paths(tmp_path)) == 1
    assert "\x1b" not in cuprobe("scan", tmp_path).stdout
    assert "\x1b" not in cuprobe("check", tmp_path, "--gpu", "T4", exit=1).stdout


def test_a_windows_dll_gets_the_same_search(tmp_path):
    fatbin = (SAMPLES / "13.2/arch_100a.fatbin").read_bytes()
    headers = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + b"PE\0\0"
    headers += struct.pack("<HHIIIHH", 0x8664, 1, 0, 0, 0, 0, 0x2022)
    headers += struct.pack("<8sIIII16x", b".nv_fatb", len(fatbin), 0x1000, len(fatbin), 0x200)
    (file,) = document("scan", write(tmp_path / "k.dll", headers.ljust(0x200) + fatbin))["files"]
    assert (file["format"], file["cubin"]) == ("windows", ["sm_100a"])


def test_a_process_is_read_worst_first_even_where_a_module_was_deleted(tmp_path):
    plugin = shutil.copy(PLUGIN, tmp_path / "plugin.so")
    host = f"import ctypes; ctypes.CDLL('{plugin}'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", host], **pipes) as process:
        process.stdout.readline()
        assert str(plugin) in paths("--pid", process.pid)
        os.remove(plugin)
        results = document("check", "--pid", process.pid, "--gpu", "T4", exit=1)["results"]
        process.communicate(b"\n")
    assert results[0]["verdict"] == "fails"


def test_deps_follows_the_loader_and_names_what_is_missing(tmp_path):
    def link(output, *flags):
        output.parent.mkdir(exist_ok=True)
        must("c++", "-shared", "-xc++", "/dev/null", "-o", output, "-Wl,--no-as-needed", *flags)

    deep = write(tmp_path / "deep/libdeep.so", PLUGIN.read_bytes())
    other = write(tmp_path / "other/libdeep.so", PLUGIN.read_bytes())
    link(tmp_path / "lib/libmiddle.so", f"-L{deep.parent}", "-ldeep")
    needs = [f"-L{tmp_path}/lib", "-lmiddle", "-Wl,-rpath,$ORIGIN/lib:$ORIGIN/deep"]
    link(tmp_path / "rpath", *needs, "-Wl,--disable-new-dtags")
    link(tmp_path / "runpath", *needs, "-Wl,--enable-new-dtags")
    env = {"LD_LIBRARY_PATH": other.parent}

    # RPATH is inherited and outranks the variable. RUNPATH is not inherited.
    assert paths(tmp_path / "rpath", "--deps", env=env)[-1] == str(deep)
    assert paths(tmp_path / "runpath", "--deps", env=env)[-1] == str(other)
    missing = document("scan", tmp_path / "runpath", "--deps", exit=None)["not_found"]
    assert [library["name"] for library in missing] == ["libdeep.so"]

    write(deep, "")
    errors = document("scan", tmp_path / "rpath", "--deps", exit=2)["errors"]
    assert [error["path"] for error in errors] == [str(deep)]


def test_what_a_failed_download_leaves_is_no_library(tmp_path):
    for text in ["", "version https://git-lfs.github.com/spec/v1\n"]:
        assert document("scan", write(tmp_path / "libk.so", text), exit=2)["errors"]
    assert document("scan", write(tmp_path / "libk.so", "INPUT(libk.so.1)"))["errors"] == []
