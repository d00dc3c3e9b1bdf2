import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import CLI, PROGRAMS, SAMPLES, cuprobe, document, paths, verdicts, write

pytestmark = pytest.mark.skipif(
    os.environ.get("CUPROBE_HAS_ARCHIVES") == "false", reason="built without libarchive"
)

NATIVE, FAILS = (PROGRAMS / "native").read_bytes(), (PROGRAMS / "cubin_too_old").read_bytes()


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def zstd(content):
    if not shutil.which("zstd"):
        pytest.skip("zstd is not on PATH")
    return subprocess.run(["zstd"], input=content, capture_output=True, check=True).stdout


def docker_save(layers):
    files = {f"{number}/layer.tar": tar(layer) for number, layer in enumerate(layers)}
    manifest = json.dumps([{"Config": "config.json", "Layers": list(files)}]).encode()
    return tar({**dict(reversed(files.items())), "manifest.json": manifest})


def oci_archive(layers):
    blobs = {}

    def blob(content, kind):
        digest = hashlib.sha256(content).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}"}

    manifest = {"layers": [blob(gzip.compress(tar(each)), "layer.v1.tar+gzip") for each in layers]}
    index = {"manifests": [blob(json.dumps(manifest).encode(), "manifest.v1+json")]}
    return tar({**dict(sorted(blobs.items())), "index.json": json.dumps(index).encode()})


PACKERS = {
    "whl": zipped,
    "stored.zip": lambda members: zipped(members, zipfile.ZIP_STORED),
    "tar": tar,
    "tar.gz": lambda members: gzip.compress(tar(members)),
    "tar.xz": lambda members: lzma.compress(tar(members)),
    "tar.bz2": lambda members: bz2.compress(tar(members)),
    "tar.zst": lambda members: zstd(tar(members)),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_a_package_gives_the_answers_of_its_unpacked_files(tmp_path, kind):
    files = sorted([*PROGRAMS.iterdir(), *(SAMPLES / "link").iterdir()], key=lambda file: file.name)
    packed = PACKERS[kind]({f"pkg/{file.name}": file.read_bytes() for file in files})
    package = write(tmp_path / f"package.{kind}", packed)

    def answers(*inputs, **options):
        results = document("check", *inputs, "--gpu", "H100", exit=1, **options)["results"]
        return {
            result.pop("path").rsplit("/", 1)[1]: result
            for result in results
            if result["verdict"] != "no_device_code"
        }

    assert answers(package) == answers("-", stdin=packed) == answers(*files)


@pytest.mark.parametrize("kind", PACKERS)
def test_a_cut_package_is_never_fine(tmp_path, kind):
    packed = PACKERS[kind]({"a": NATIVE, "b": FAILS})
    for size in [len(packed) // 3, len(packed) * 3 // 4]:
        assert document("scan", write(tmp_path / "cut", packed[:size]), exit=2)["errors"]


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress, zstd])
def test_an_empty_compressed_file_is_fine(tmp_path, compress):
    assert document("scan", write(tmp_path / "empty", compress(b"")))["errors"] == []


@pytest.mark.parametrize(
    "pack", [lambda members: gzip.compress(tar(members), 0), PACKERS["stored.zip"]]
)
def test_one_changed_byte_is_caught_by_the_checksum(tmp_path, pack):
    packed = pack({"a": NATIVE, "b": b"payload" * 20000}).replace(b"payload", b"Payload", 1)
    assert document("scan", write(tmp_path / "changed", packed), exit=2)["errors"]


def test_gzip_streams_end_to_end_are_one_file(tmp_path):
    whole = tar({"a": NATIVE})
    package = write(tmp_path / "x.tgz", gzip.compress(whole[:5000]) + gzip.compress(whole[5000:]))
    assert paths(package) == [f"{package}!a"]


def test_nested_packages_are_named_from_the_outside_in(tmp_path):
    conda = zipped({"pkg-x.tar.zst": zstd(tar({"./lib/größe.so": NATIVE}))}, zipfile.ZIP_STORED)
    package = write(tmp_path / "outer.tgz", gzip.compress(tar({"x.conda": conda})))
    assert paths(package) == [f"{package}!x.conda!pkg-x.tar.zst!lib/größe.so"]


def test_a_damaged_member_does_not_hide_the_others(tmp_path):
    package = write(tmp_path / "x.whl", zipped({"cut.so": NATIVE[:9000], "whole.so": NATIVE}))
    result = document("scan", package, exit=2)
    assert [error["path"] for error in result["errors"]] == [f"{package}!cut.so"]
    assert [file["path"] for file in result["files"]] == [f"{package}!whole.so"]
    assert paths(package, "--exclude", "cut.*") == [f"{package}!whole.so"]


@pytest.mark.parametrize("save", [docker_save, oci_archive])
def test_what_a_later_layer_removes_is_not_judged(tmp_path, save):
    base = {"kept": NATIVE, "replaced": FAILS, "deleted": FAILS, "gone/a": FAILS, "opaque/a": FAILS}
    top = {"replaced": NATIVE, ".wh.deleted": b"", ".wh.gone": b"", "opaque/.wh..wh..opq": b""}
    image = write(tmp_path / "image.tar", save([base, top, {}]))
    assert paths(image) == [f"{image}!kept", f"{image}!replaced"]
    assert verdicts(image, "--gpu", "H100") == ["native", "native"]


def test_nesting_past_the_limit_is_refused(tmp_path):
    packed = NATIVE
    for _ in range(20):
        packed = gzip.compress(packed)
    assert "limit" in cuprobe("scan", write(tmp_path / "deep.gz", packed), exit=2).stderr


def test_expansion_past_the_limit_is_refused(tmp_path):
    bomb = write(tmp_path / "bomb.zst", zstd(b"x" * (64 << 20)) * 1024)
    assert "limit" in cuprobe("scan", bomb, exit=2).stderr


def test_a_huge_member_takes_little_memory():
    with subprocess.Popen(
        [CLI, "scan", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as scan:
        scan.stdin.write(zstd(bytes(range(256)) * (1 << 12)) * 1024)  # 1 GiB, through a small pipe.
        scan.stdin.flush()
        status = Path(f"/proc/{scan.pid}/status").read_text()
        output, _ = scan.communicate(zstd((SAMPLES / "13.2/arch_100a.fatbin").read_bytes()))
    assert b"sm_100a" in output
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 128 << 10


def without(packed, marker, before=0, length=4):
    at = packed.index(marker, 1) - before
    return packed[:at] + bytes(length) + packed[at + length :]


TWO = {"first": NATIVE, "second": FAILS}


@pytest.mark.parametrize(
    "packed",
    [
        without(zipped(TWO), b"PK\3\4"),
        without(tar(TWO), b"second\0\0\0\0\0\0\0\0", length=512),
        tar({"first": NATIVE}) + tar({"second": FAILS}),
        gzip.compress(tar(TWO))[:-1],
        gzip.compress(tar({"first": b"x" * 512})[:1024]),
        b"<html>Not found</html>",
        bytes(5000),
    ],
    ids=[
        "zip header",
        "tar header",
        "two tars",
        "gzip trailer",
        "cut tar in gzip",
        "page",
        "zeros",
    ],
)
def test_a_package_that_would_lose_members_is_damaged(tmp_path, packed):
    write(tmp_path / "x.whl", packed)
    assert document("scan", tmp_path, exit=2)["errors"]


def test_a_zip_behind_other_data_does_not_pass(tmp_path):
    app = write(tmp_path / "app.pyz", b"#!/usr/bin/env python3\n" + zipped(TWO))
    assert "unpacked" in cuprobe("check", app, "--gpu", "H100", exit=2).stderr


def test_zstd_may_start_with_a_skipped_frame(tmp_path):
    package = write(tmp_path / "x.tar.zst", b"P*M\x18\4\0\0\0size" + zstd(tar(TWO)))
    assert verdicts(package, "--gpu", "H100", exit=1) == ["native", "fails"]


def test_a_hard_link_brings_back_an_excluded_file(tmp_path):
    original = write(tmp_path / "tests/k.so", FAILS)
    os.link(original, tmp_path / "k.so")
    with tarfile.open(tmp_path / "x.tar", "w") as archive:
        for name in ["tests/k.so", "k.so"]:
            archive.add(tmp_path / name, name)
    assert paths(tmp_path / "x.tar", "--exclude", "tests") == [f"{tmp_path}/x.tar!k.so"]
    assert paths(tmp_path / "x.tar", "--exclude", "*.so") == []


def test_another_programs_index_makes_no_image(tmp_path):
    index = json.dumps({"layers": [{"name": "conv1"}]}).encode()
    assert len(paths(write(tmp_path / "x.zip", zipped({"index.json": index, **TWO})))) == 2
