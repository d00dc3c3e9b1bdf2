"""Failed downloads, data files and exclusions: what is not read is an error, or is counted."""

import bz2
import gzip
import lzma
import os

import pytest
from harness import cuprobe, document, paths, write
from packing import FAILS, NATIVE, deb, tar, unpacked, zipped

pytestmark = pytest.mark.skipif(
    os.environ.get("CUPROBE_HAS_ARCHIVES") == "false", reason="built without libarchive"
)

H100 = ["--gpu", "H100"]
TEXT = b"".join(b"%d,some,values\n" % n for n in range(2000))


@pytest.fixture(params=["folder", "zip", "tar"])
def holding(request, tmp_path):
    def holding(files):
        files = {"ok.so": NATIVE, **files}
        if request.param == "folder":
            return unpacked(tmp_path / "input", files)
        return write(tmp_path / "input", zipped(files) if request.param == "zip" else tar(files))

    return holding


def test_a_failed_download_is_caught(holding):
    failed = {
        "libempty.so.1.2": b"",
        "page.so": b"\xef\xbb\xbf\n<!DOCTYPE html><html>Sign in</html>",
        "lfs.cubin": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
        "answer.fatbin": b"404: Not Found",
        "zeros.dll": bytes(9000),
        "bucket.tar.gz": b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
        "page.so.gz": gzip.compress(b"<html></html>"),
        "x.deb": b"",
        "busy.so": b"Too Many Requests",
        "text.cubin": b"hello",
        "zeros.tar.gz": bytes(5000),
        "x.whl": b"anything",
    }
    errors = document("check", holding(failed), *H100, exit=2)["errors"]
    assert [error["path"].rsplit("input", 1)[1][1:] for error in errors] == sorted(failed)


@pytest.mark.parametrize("name", ["-", "app", "cuda.run", "app.exe"])
def test_a_page_in_place_of_a_program_that_was_named(tmp_path, name):
    page = b"<!DOCTYPE html><html>Sign in</html>"
    path = name if name == "-" else write(tmp_path / name, page)
    assert "web page" in cuprobe("check", path, *H100, stdin=page, exit=2).stderr
    cuprobe("check", write(tmp_path / "index.html", page), *H100, exit=3)


def test_a_git_annex_link_without_its_content(tmp_path):
    (tmp_path / "libk.so").symlink_to(".git/annex/objects/Xx/Yy/SHA256E-s1--ab.so")
    assert "git-annex" in cuprobe("check", tmp_path, *H100, exit=2).stderr


def test_a_cut_archive_is_one_data_file(tmp_path):
    cut = gzip.compress(tar({"README": os.urandom(300_000)}))[:200_000]
    write(tmp_path / "tests/k.tar.gz", cut)
    assert document("check", tmp_path, *H100, exit=3)["notes"][0].startswith("1 data file ")


def test_a_zip_behind_a_program_is_never_mere_data(tmp_path):
    appended = zipped({"lib.so": FAILS, "filling": os.urandom(2 << 20)})
    with open("/bin/true", "rb") as program:
        outer = write(tmp_path / "x.tar", tar({"tool": program.read() + appended}))
    cuprobe("check", outer, *H100, exit=3)


def test_what_only_looks_like_one_is_none(holding):
    innocent = {
        "libc.so": b"/* GNU ld script */\nGROUP ( libc.so.6 )\n",
        "libk.so": b"libk.so.1",
        "libcuda.so.550.54.15": b"",
        "libnvidia-ml.so.1": b"",
        "usr/lib/wsl/drivers/nv.inf_amd64_1/libcuda_loader.so": b"",
        "libstdc++.so.6-gdb.py": b"",
        "__MACOSX/._x.whl": b"\0\5\x16\7",
        "Dockerfile.conda": b"FROM scratch\n",
        "checkpoint.pth.tar": b"\x80\2\x8a\0",
        "__init__.py": b"",
    }
    result = document("check", holding(innocent), *H100)
    assert (result["files_without_code"], result["unread_data"]) == (len(innocent), [])


def test_damaged_data_files_are_counted_and_have_no_say(holding):
    data = {
        "lib/site-packages/pkg/zones.tar.gz": gzip.compress(tar({"a": TEXT}))[:-30],
        "lib/site-packages/pkg/tests/bad.whl": zipped({"a.py": TEXT})[:-30],
        "src/testdata/cut.tar": tar({"a": TEXT})[:2000],
        "table.csv.gz": gzip.compress(TEXT)[:-30],
        "weights.npz": zipped({"a.npy": TEXT})[:-30],
    }
    path = holding(data)
    assert len(document("check", path, *H100)["unread_data"]) >= len(data)
    assert cuprobe("check", path, *H100).stdout.count("could not be read") == 1


@pytest.mark.parametrize(
    "name, content",
    [
        ("dist/release.tar.gz", gzip.compress(tar({"a": TEXT}))[:-30]),
        ("site-packages/pkg/x.whl", zipped({"a.py": TEXT})[:-30]),
        ("site-packages/pkg/kernels.cubin.gz", gzip.compress(TEXT)[:-30]),
        ("site-packages/pkg/tests/data.gz", gzip.compress(FAILS)[:-30]),
        ("site-packages/pkg/tests/data.npz", zipped({"cut": FAILS[:9000]})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_may_hold_code_is_no_data_file(holding, name, content):
    assert document("check", holding({name: content}), *H100, exit=2)["errors"]


def test_a_packages_own_parts_are_no_data_files(tmp_path):
    conda = zipped({"pkg-x.tar.bz2": bz2.compress(tar({"a": TEXT}))[:-30]})
    assert document("scan", write(tmp_path / "site-packages/tests/x.conda", conda), exit=2)[
        "errors"
    ]


@pytest.fixture
def no_libarchive(tmp_path):
    env = {"LD_LIBRARY_PATH": write(tmp_path / "hidden/libarchive.so.13").parent}
    if cuprobe("scan", "-", stdin=lzma.compress(b""), env=env, exit=None).returncode == 0:
        pytest.skip("libarchive is linked in")
    return env


def test_without_libarchive_data_files_have_no_say(tmp_path, no_libarchive):
    data = {"a.pkl.xz": lzma.compress(TEXT), "zones.tar.gz": gzip.compress(tar({"a": TEXT}))}
    readable = {"ok.so": NATIVE, "a.csv.gz": gzip.compress(TEXT), "a.npz": zipped({"a": TEXT})}
    folder = unpacked(tmp_path / "site-packages/pkg", {**data, **readable})
    result = document("check", folder, *H100, env=no_libarchive, exit=3)
    assert [each["path"] for each in result["results"]] == [f"{folder}/ok.so"]
    assert [each["path"] for each in result["unread_data"]] == [f"{folder}/{n}" for n in data]


def test_without_libarchive_a_wheel_is_read_and_other_packages_do_not_pass(tmp_path, no_libarchive):
    wheel = write(tmp_path / "x.whl", zipped({"a.so": FAILS}))
    cuprobe("check", wheel, *H100, env=no_libarchive, exit=1)
    package = write(tmp_path / "dist/x.deb", deb({"a.so": NATIVE}))
    assert "dpkg-deb" in cuprobe("check", package, *H100, env=no_libarchive, exit=2).stderr
    cuprobe("check", package.parent, *H100, env=no_libarchive, exit=3)


@pytest.mark.parametrize("glob", ["*cuda13*", "ws-cuda13", "*/ws-cuda13/*", "ws-*/*"])
def test_a_glob_does_not_match_the_folders_above_an_input(tmp_path, glob):
    wheel = write(tmp_path / "ws-cuda13/dist/x.whl", zipped({"a.so": FAILS}))
    for path in [wheel, wheel.parent]:
        result = document("check", path, *H100, "--exclude", glob, exit=1)
        assert result["excluded"] == [{"glob": glob, "files": 0, "folders": 0}]
    assert "matched nothing" in cuprobe("check", wheel, *H100, "--exclude", glob, exit=1).stdout


@pytest.mark.parametrize(
    "glob", ["tests/", "./tests", "*/tests/*", "dist/tests", "{}/dist/tests/*"]
)
def test_a_glob_may_spell_out_the_input(tmp_path, glob):
    dist = unpacked(tmp_path / "dist", {"a.so": NATIVE, "tests/b.so": FAILS})
    assert paths(dist, "--exclude", glob.format(tmp_path)) == [f"{dist}/a.so"]


def test_what_is_left_out_is_counted(tmp_path):
    wheel = zipped({"old/a.so": FAILS, "old/a.py": b"", "b.so": NATIVE})
    unpacked(tmp_path, {"x.whl": wheel, "old/c.so": FAILS})
    result = document("check", tmp_path, *H100, "--exclude", "old")
    assert result["excluded"] == [{"glob": "old", "files": 2, "folders": 1}]
    for command in [["scan"], ["check", *H100]]:
        assert "2 files and 1 folder" in cuprobe(*command, tmp_path, "--exclude", "old").stdout
