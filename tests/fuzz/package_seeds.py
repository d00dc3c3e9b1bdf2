"""Writes small packages and images of each kind into a folder, for the fuzzer to start from."""

import bz2
import gzip
import lzma
import sys
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "helpers"))

import packing
from harness import SAMPLES

FILES = {
    "a/k.fatbin": (SAMPLES / "13.2/arch_100a.fatbin").read_bytes(),
    "a/k.old": b"text",
    "a-1.dist-info/RECORD": b"a/k.fatbin,,\n",
    "a/tests/empty.so": b"",
}
LAYERS = [
    {**FILES, "lib": packing.symlink("a")},
    {"b": packing.hard_link("lib/k.fatbin"), "lib/.wh.k.fatbin": b"", "a/.wh..wh..opq": b""},
]
SITE = "v/lib/python3.12/site-packages"
ENVIRONMENT = {
    "v/pyvenv.cfg": b"version = 3.12.0\nuv = 0.9\n",
    "v/conda-meta/b-1-0.json": b'{"name": "b", "version": "1", "files": ["lib/b.so"]}',
    f"{SITE}/torch/version.py": b"cuda = '12.8'\n",
    f"{SITE}/torch/lib/k.fatbin": FILES["a/k.fatbin"],
    f"{SITE}/torch-2.8.0.dist-info/METADATA": b"Name: torch\nVersion: 2.8.0+cu128\n",
    f"{SITE}/torch-2.8.0.dist-info/RECORD": b"torch/version.py,,\ntorch/lib/k.fatbin,,\n",
    f"{SITE}/jax-1.dist-info/RECORD": b"jax/libjax_cuda124.so,sha256=0,7\n",
    f"{SITE}/jax-1.dist-info/METADATA": b"Name: jax\nVersion: 1!1\nRequires-Dist: torch==2.7.*\n"
    b"Requires-Dist: nvidia-cublas-cu12>=12.1; extra == 'with-cuda'\n",
}
TAR = packing.tar(FILES)
SEEDS = [
    TAR,
    gzip.compress(TAR[:700]) + gzip.compress(TAR[700:]),
    *(compress(TAR) for compress in [bz2.compress, lzma.compress]),
    lzma.compress(TAR, lzma.FORMAT_ALONE),
    *(
        pack(FILES)
        for pack in [packing.zipped, packing.deb, packing.rpm, packing.cpio, packing.rar]
    ),
    packing.zipped(FILES, zipfile.ZIP_BZIP2),
    b"#!/bin/sh\n" + packing.zipped({"inner.tar": TAR}, zipfile.ZIP_STORED),
    packing.tar(ENVIRONMENT),
    packing.tar(packing.docker_files({"v:1": [ENVIRONMENT]})),
    packing.tar(packing.docker_files({"a:1": LAYERS, "a:2": LAYERS[:1]})),
    packing.tar(packing.oci_files({"amd64": LAYERS, "arm64": LAYERS[:1]}, "amd64")),
]

for number, seed in enumerate(SEEDS):
    (Path(sys.argv[1]) / f"seed-{number}").write_bytes(seed)
