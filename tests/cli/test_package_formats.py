"""Every format is opened or called unknown, and damage to any is caught."""

import gzip
import io
import lzma
import os
import random
import shlex
import struct
import zipfile
import zlib

import pytest
from harness import cuprobe, document, paths, verdicts, write
from packing import FAILS, NATIVE, ar, cpio, deb, rar, rpm, tar, through, unpacked, zipped

pytestmark = pytest.mark.skipif(
    os.environ.get("CUPROBE_HAS_ARCHIVES") == "false", reason="built without libarchive"
)

PAIR = {"pkg/a.so": NATIVE, "pkg/b.so": FAILS}
NOISE = random.Random(1).randbytes(3 << 20)  # More than is held whole.
H100 = ["--gpu", "H100"]

BUILT = {
    "deb": lambda: deb(PAIR),
    "rpm": lambda: rpm(PAIR),
    "rar": lambda: rar(PAIR),
    "lzma": lambda: lzma.compress(tar(PAIR), lzma.FORMAT_ALONE),
    "zip with bzip2": lambda: zipped(PAIR, zipfile.ZIP_BZIP2),
    "zip behind a script": lambda: b"#!/usr/bin/env python3\n" + zipped(PAIR),
    "large zip behind a script": lambda: b"#!/bin/sh\n" + zipped({**PAIR, "noise": NOISE}),
    "zip behind a program": lambda: b"MZ" + bytes(999) + zipped(PAIR),
    "lzip": lambda: through("lzip", tar(PAIR)),
    "lz4": lambda: through("lz4", tar(PAIR)),
    "Z": lambda: through("compress", tar(PAIR)),
}
COMMANDS = [
    "tar --format=v7 -cf - pkg",
    "tar --label=backup -cf - pkg",
    "bsdtar --format=odc -cf - pkg",
    "bsdtar --format=newc -cf - pkg",
    "bsdtar --format=iso9660 -cf - pkg",
    "bsdtar --format=7zip -cf - pkg",
    "bsdtar --format=warc -cf unpadded pkg/* && cat unpadded",
    "bsdtar --uuencode -cf - pkg",
    "bsdtar --format=zip --options zip64 -cf - pkg",
    "cpio -o -H bin",
]


@pytest.fixture(params=[*BUILT, *COMMANDS])
def packed(request, tmp_path):
    if request.param in BUILT:
        return BUILT[request.param]()
    return through(request.param, b"pkg/a.so\npkg/b.so\n", cwd=unpacked(tmp_path / "files", PAIR))


def test_every_format_is_opened_from_a_file_a_pipe_and_a_tar(tmp_path, packed):
    for path, piped in [
        (write(tmp_path / "plain", packed), b""),
        (write(tmp_path / "outer", tar({"inner": packed})), b""),
        ("-", packed),
    ]:
        results = document("check", path, *H100, stdin=piped, exit=1)["results"]
        found = {result["path"].rsplit("!", 1)[1]: result["verdict"] for result in results}
        assert found == {"pkg/a.so": "native", "pkg/b.so": "fails"}


def test_no_format_passes_when_it_is_cut(tmp_path, packed):
    if packed.startswith(b"MZ"):
        pytest.skip("only its end says that it is a zip")
    size = len(packed.rstrip(b"\0")) * 9 // 10
    assert document("scan", write(tmp_path / "cut", packed[:size]), exit=2)["errors"]


def test_a_program_is_judged_beside_the_zip_behind_it(tmp_path):
    app = write(tmp_path / "app", FAILS + zipped({"a.so": NATIVE}, zipfile.ZIP_STORED))
    assert paths(app) == [str(app), f"{app}!a.so"]
    piped = NATIVE + zipped({"noise": NOISE, "b.so": FAILS})
    assert verdicts("-", *H100, stdin=piped, exit=3) == ["unknown"]


CLOSED = {
    "apptainer build --sandbox": b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0" + NATIVE,
    "--appimage-extract": NATIVE[:8] + b"AI\2" + NATIVE[11:],
    "--noexec --target": b"#!/bin/sh\n# This script was generated using Makeself 2.4\n" + NATIVE,
    "unsquashfs": b"hsqs".ljust(96, b"\0") + NATIVE,
    "-b -p": b"#!/bin/sh\n#\n# Created by constructor 3.9\n" + b"#\n" * 9000 + NATIVE,
    "binwalk": b"#!/bin/bash\ntail -n +3 $0 | tar xz\n" + gzip.compress(tar(PAIR)),
    "binwalk -e": b"#!/bin/dash\n" + b"# A long licence.\n" * 70_000 + gzip.compress(tar(PAIR)),
    "apptainer build": b"#!/usr/bin/env run-singularity\n" + b"hsqs".ljust(96, b"\0") + NATIVE,
    "7z x": bytes(1080) + b"\x53\xef" + NATIVE,
}


@pytest.mark.parametrize("command", CLOSED)
def test_what_cannot_be_opened_is_unknown_with_its_command(tmp_path, command):
    closed = write(tmp_path / "in/it's an app", CLOSED[command])
    outer = write(tmp_path / "outer.tar", tar({"app": CLOSED[command]}))
    for path, word in [(closed, str(closed)), (closed.parent, str(closed)), (outer, "./app")]:
        [result] = document("check", path, *H100, exit=3)["results"]
        typed = result["reason"].split("`")[1]
        assert command in typed and word in shlex.split(typed)


def test_a_package_without_its_payload_is_damaged(tmp_path):
    for packed in [ar({"debian-binary": b"2.0\n"}), rpm(PAIR)[:150], rpm(PAIR)[:176]]:
        assert document("scan", write(tmp_path / "x", packed), exit=2)["errors"]


def test_cpio_stores_a_linked_file_with_its_last_name(tmp_path):
    linked = cpio({"a.so": b"", "b.so": b"", "c.so": FAILS}, links=3)
    assert paths(write(tmp_path / "x", linked)) == [f"{tmp_path}/x!a.so"]


@pytest.fixture(params=["fastest", "zlib"])
def inflater(request, tmp_path):
    write(tmp_path / "hidden/libisal.so.2", b"")
    return {"LD_LIBRARY_PATH": tmp_path / "hidden"} if request.param == "zlib" else {}


@pytest.mark.parametrize("padding", [b"", bytes(1000)])
@pytest.mark.parametrize("spoilt", [None, 0, 1, 2])
def test_each_gzip_member_has_its_checksum_checked(tmp_path, inflater, padding, spoilt):
    whole = tar({"a": NATIVE, "noise": NOISE[:200_000]})
    parts = [
        bytearray(gzip.compress(part)) for part in [whole[:5], whole[5:70_000], whole[70_000:]]
    ]
    if spoilt is not None:
        parts[spoilt][-8] ^= 1
    package = write(tmp_path / "x.tgz", padding.join(parts) + padding)
    errors = document("scan", package, env=inflater, exit=0 if spoilt is None else 2)["errors"]
    assert all("checksum" in error["cause"] for error in errors)


def test_gzip_headers_and_trailers_may_lie_across_the_blocks_that_are_read(tmp_path, inflater):
    whole = tar({"noise": NOISE[:200_000], "a": NATIVE})
    members = [gzip.compress(whole[at : at + 3]) for at in range(0, len(whole), 3)]
    package = write(tmp_path / "x.tgz", b"".join(members))
    assert paths(package, env=inflater) == [f"{package}!a"]


@pytest.mark.parametrize("name", [b"name", b"long" * 50_000], ids=["short", "long"])
def test_a_gzip_header_may_have_every_optional_field(tmp_path, inflater, name):
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0abc" + name + b"\0comment\0"
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)
    package = write(tmp_path / "x.gz", header + gzip.compress(NATIVE)[10:])
    assert paths(package, env=inflater) == [str(package)]


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, "bzip2"])
def test_a_second_stream_with_a_damaged_header_is_missed_aloud(tmp_path, compress):
    pack = compress if callable(compress) else lambda content: through(compress, content)
    package = write(tmp_path / "x", pack(b"text") + b"X" + pack(FAILS)[1:])
    assert document("scan", package, exit=2)["errors"]


def test_two_threads_give_the_order_and_the_answers_of_one(tmp_path, inflater):
    members = {f"lib/{n:02}.so": [NATIVE, FAILS][n % 2] + NOISE[: n % 5 << 19] for n in range(12)}
    packed = zipped(dict(reversed(members.items())))
    as_file = document("scan", write(tmp_path / "x.zip", packed), env=inflater)["files"]
    as_stream = document("scan", "-", stdin=packed)["files"]
    for files in [as_file, as_stream]:
        assert [file.pop("path").split("!")[1] for file in files] == list(members)
    assert as_file == as_stream


@pytest.mark.parametrize("noise", [b"", NOISE], ids=["held whole", "streamed"])
def test_only_its_directory_says_what_a_zip_holds(tmp_path, noise):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in {"deleted.so": FAILS, "noise": noise, "a.so": NATIVE}.items():
            archive.writestr(name, content)
        del archive.filelist[0]
    assert paths(write(tmp_path / "x.zip", out.getvalue())) == [f"{tmp_path}/x.zip!a.so"]
    assert paths("-", stdin=out.getvalue()) == ["-!a.so"]


@pytest.mark.parametrize("noise", [b"", NOISE], ids=["held whole", "streamed"])
def test_two_zips_end_to_end_are_damaged(noise):
    packed = zipped({"a.so": NATIVE, "noise": noise}) + zipped({"b.so": NATIVE})
    assert document("scan", "-", stdin=packed, exit=2)["errors"]


def test_an_empty_zip_is_fine(tmp_path):
    assert paths(write(tmp_path / "x.zip", zipped({}))) == []


def test_lack_of_memory_is_reported_as_that(tmp_path):
    packed = bytearray(lzma.compress(b"text", lzma.FORMAT_ALONE))
    packed[1:5] = struct.pack("<I", 3 << 30)  # Its dictionary.
    write(tmp_path / "data.lzma", packed)
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, limits[1]))
    try:
        done = cuprobe("scan", tmp_path, exit=None)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)
    if "Sanitizer" in done.stderr:
        pytest.skip("a sanitizer cannot start under a limit")
    assert (done.returncode, "out of memory" in done.stderr) == (2, True)
