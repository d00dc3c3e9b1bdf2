"""NVIDIA's own libraries, where a toolkit is installed."""

import collections
import re
import shutil

import pytest
from harness import document, run, toolkit_library

# Bytes, containers, images, and whether it passes on sm_110, in the CUDA 13.0 toolkit.
LIBRARIES = {
    "libcublas.so.13": (54177976, 193, 1257, False),
    "libcublasLt.so.13": (541595600, 3165, 6120, False),
    "libcudnn_engines_precompiled.so.9": (245391920, 1501, 4161, False),
    "libcufft.so.12": (286542352, 23984, 23984, True),
    "libcurand.so.10": (132698328, 11, 109, False),
    "libcusolver.so.12": (141152872, 226, 2277, False),
    "libcusparse.so.12": (162565256, 168, 1513, False),
    "libnccl.so.2": (217995896, 143, 976, True),
}


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_library_passes_on_the_gpus_that_it_supports(name):
    library = toolkit_library(name)
    assert document("check", library, "--gpu", "sm_80,sm_90,sm_120")["passed"]


@pytest.mark.parametrize("name", LIBRARIES)
def test_the_known_release_is_counted_whole(name):
    library = toolkit_library(name)
    if library.stat().st_size != LIBRARIES[name][0]:
        pytest.skip(f"{name} is another release than the one counted")
    (file,) = document("scan", library)["files"]
    passed = document("check", library, "--gpu", "sm_110", exit=None)["passed"]
    assert (file["containers"], file["images"], passed) == LIBRARIES[name][1:]


@pytest.mark.skipif(not shutil.which("cuobjdump"), reason="cuobjdump is not on PATH")
@pytest.mark.parametrize("name", LIBRARIES)
def test_cuobjdump_lists_the_same_images(name):
    """It sees only the CUDA sections, and its lists drop the f suffix and LTO IR."""
    library = toolkit_library(name)
    listing = run("cuobjdump", "-all", "-lelf", "-lptx", library).stdout
    theirs = collections.Counter(re.findall(r"\.sm_(\d+a?)\.(cubin|ptx)$", listing, re.MULTILINE))

    ours = collections.Counter()
    for image in document("scan", library, "--images")["files"][0]["image_list"]:
        prefix, number = image["target"].split("_", 1)
        if image["role"] != "loose" and prefix != "lto":
            ours[number.rstrip("f"), "cubin" if prefix == "sm" else "ptx"] += 1
    assert ours and ours == theirs
