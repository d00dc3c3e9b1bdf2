import gzip
import hashlib
import json
import os

import pytest
from harness import cuprobe, document, paths, verdicts, write
from packing import (
    FAILS,
    FOLDER,
    NATIVE,
    docker_files,
    hard_link,
    oci_files,
    symlink,
    tar,
    unpacked,
)

pytestmark = pytest.mark.skipif(
    os.environ.get("CUPROBE_HAS_ARCHIVES") == "false", reason="built without libarchive"
)

# The images hold programs without their runtime.
H100 = ["--gpu", "H100", "--exclude", "libcudart*"]
TWO = {"amd64": [{"lib.so": NATIVE}], "arm64": [{"lib.so": FAILS}]}


@pytest.fixture(params=["tar", "folder", "below a folder in a tar", "below a folder"])
def save(request, tmp_path):
    """Gives the input, and the path that the image goes by."""

    def save(files):
        if request.param == "tar":
            return write(tmp_path / "x.tar", tar(files)), f"{tmp_path}/x.tar"
        if request.param == "folder":
            return f"{unpacked(tmp_path / 'x', files)}/", f"{tmp_path}/x"
        if request.param == "below a folder":
            return tmp_path, str(unpacked(tmp_path / "a/b", files))
        below = {f"./a/b/{name}": content for name, content in files.items()}
        return write(tmp_path / "x.tar", tar(below)), f"{tmp_path}/x.tar!a/b"

    return save


def judged(path, *more, exit):
    results = document("check", path, *H100, *more, exit=exit)["results"]
    return {result["path"]: result["verdict"] for result in results}


@pytest.mark.parametrize("files_of", [docker_files, oci_files])
def test_what_a_later_layer_removes_is_not_judged(save, files_of):
    base = {"kept": NATIVE, "replaced": FAILS, "deleted": FAILS, "gone/a": FAILS, "opaque/a": FAILS}
    top = {"replaced": NATIVE, ".wh.deleted": b"", ".wh.gone": b"", "opaque/new": NATIVE}
    path, image = save(files_of({"amd64": [base, {**top, "opaque/.wh..wh..opq": b""}, {}]}))
    names = ["kept", "opaque/new", "replaced"]
    assert judged(path, exit=0) == {f"{image}!{name}": "native" for name in names}


@pytest.mark.parametrize("docker_lists", [None, "amd64"])
def test_every_platform_is_judged_and_named(save, docker_lists):
    path, image = save(oci_files(TWO, docker_lists))
    assert judged(path, exit=1) == {
        f"{image}!linux/amd64!lib.so": "native",
        f"{image}!linux/arm64!lib.so": "fails",
    }
    assert document("scan", path)["images"] == [
        {"path": f"{image}!{platform}", "name": None, "platform": platform}
        for platform in ["linux/amd64", "linux/arm64"]
    ]
    assert list(judged(path, "--exclude", "linux/arm64", exit=0).values()) == ["native"]


def test_where_an_index_is_missing_every_manifest_counts(save):
    files = oci_files(TWO, "amd64")
    kept = {name: data for name, data in files.items() if b"s390x" not in data}
    assert len(kept) == len(files) - 1
    assert verdicts(save(kept)[0], *H100, exit=1) == ["native", "fails"]


def test_images_that_share_a_layer_go_by_their_tags(save):
    base = {"lib.so": FAILS}
    path, image = save(docker_files({"app:1": [base], "app:2": [base, {"a": b""}]}))
    assert paths(path) == [f"{image}!app:1!lib.so", f"{image}!app:2!lib.so"]
    assert "the image app:2" in cuprobe("scan", path).stdout


def test_files_beside_an_image_are_judged_and_its_old_blobs_are_not(save):
    old = {"blobs/sha256/" + "1" * 64: gzip.compress(tar({"old.so": FAILS}))}
    path, _ = save({**oci_files({"amd64": [{"lib.so": NATIVE}]}), **old, "tool": NATIVE})
    assert verdicts(path, *H100) == ["native", "native"]


@pytest.mark.parametrize("part", [b"\x1f\x8b", b'{"config"'], ids=["layer", "manifest"])
def test_damage_to_one_platform_is_reported_beside_the_other(save, part):
    files = oci_files(TWO)
    sound = oci_files({"amd64": TWO["amd64"]})
    [name] = [
        name
        for name, content in files.items()
        if content.startswith(part) and name not in sound and name.startswith("blobs")
    ]
    path, _ = save({**files, name: files[name][:-20]})
    result = document("check", path, *H100, exit=2)
    assert name in json.dumps(result["errors"])
    assert "native" in [each["verdict"] for each in result["results"]]


def test_a_missing_layer_is_an_error(save):
    files = oci_files({"amd64": [{"lib.so": FAILS}]})
    path, _ = save({name: data for name, data in files.items() if data[:2] != b"\x1f\x8b"})
    assert "missing" in cuprobe("scan", path, exit=2).stderr


MERGED = {"usr/lib/x.so": FAILS, "lib": symlink("usr/lib"), "opt/lib": symlink("/lib/../lib")}


@pytest.mark.parametrize(
    "layers, expected",
    [
        ([{"a": FAILS}, {"b": hard_link("a")}, {".wh.a": b""}], {"b": "fails"}),
        ([{"a": FAILS}, {"b": hard_link("./a"), "a": NATIVE}], {"a": "native", "b": "fails"}),
        ([MERGED, {"lib/x.so": NATIVE}], {"usr/lib/x.so": "native"}),
        ([MERGED, {"opt/lib/x.so": b"INPUT(y.so)"}], {}),
        ([MERGED, {"lib/.wh.x.so": b""}], {}),
        ([MERGED, {"b": hard_link("lib/x.so")}, {".wh.usr": b""}], {"b": "fails"}),
        ([MERGED, {".wh.lib": b""}], {"usr/lib/x.so": "fails"}),
        ([MERGED, {"lib": FOLDER, "lib/.wh..wh..opq": b""}], {"usr/lib/x.so": "fails"}),
        ([MERGED, {"usr/lib": symlink("lib64")}], {}),
        ([{"loop": symlink("loop")}, {"loop/x.so": FAILS}], {"loop/x.so": "fails"}),
    ],
)
def test_links_work_across_layers(tmp_path, layers, expected):
    image = write(tmp_path / "x.tar", tar(docker_files({"app": layers})))
    assert judged(image, exit=None) == {f"{image}!{name}": v for name, v in expected.items()}


def test_a_glob_sees_an_images_files_and_not_its_parts(save):
    path, image = save(docker_files({"app": [{"a.so": NATIVE, "b.so": FAILS}]}))
    globs = [word for glob in ["*.tar!*.json", "layer.tar", "b.so"] for word in ["--exclude", glob]]
    assert paths(path, *globs) == [f"{image}!a.so"]


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    write(tmp_path / "outside.tar", tar({"a.so": NATIVE}))
    manifest = json.dumps([{"Config": "c", "Layers": ["../outside.tar"]}])
    write(tmp_path / "image/manifest.json", manifest)
    assert document("scan", tmp_path / "image", exit=2)["files"] == []


def causes(path):
    return " ".join(error["cause"] for error in document("check", path, *H100, exit=2)["errors"])


def test_a_tag_whose_manifest_is_missing_is_an_error(save):
    files = oci_files({"amd64": [{"lib.so": NATIVE}]})
    index = json.loads(files["index.json"])
    name = {"org.opencontainers.image.ref.name": "v2"}
    index["manifests"].append({"digest": "sha256:" + "2" * 64, "annotations": name})
    assert "v2 is missing" in causes(save({**files, "index.json": json.dumps(index).encode()})[0])


def skopeo_files(images):
    """What `skopeo copy --all` writes to `dir:`, for {processor: layers}."""
    files, manifests = {}, []

    def blob(content, ending=""):
        digest = hashlib.sha256(content).hexdigest()
        files[digest + ending] = content
        return {"digest": f"sha256:{digest}", "size": len(content)}

    for processor, layers in images.items():
        config = blob(json.dumps({"os": "linux", "architecture": processor}).encode())
        manifest = {"config": config, "layers": [blob(tar(layer)) for layer in layers]}
        manifests.append(blob(json.dumps(manifest).encode(), ".manifest.json"))
    return {**files, "manifest.json": json.dumps({"manifests": manifests}).encode()}


def test_skopeo_may_list_several_platforms(save):
    path, image = save(skopeo_files(TWO))
    assert list(judged(path, exit=1)) == [f"{image}!linux/{each}!lib.so" for each in TWO]


def test_a_layer_that_is_cut_between_members_is_an_error(save):
    layer = {"a.txt": b"text", "lib.so": FAILS}
    files = skopeo_files({"amd64": [layer]})
    cut = {name: data[:1024] if data == tar(layer) else data for name, data in files.items()}
    assert "it has 1024 of" in causes(save(cut)[0])


@pytest.mark.parametrize("kept", [0, 20])
def test_dockers_manifest_is_cut(save, kept):
    files = {**docker_files({"app:1": [{"lib.so": NATIVE}]}), "repositories": b"{}"}
    files["manifest.json"] = files["manifest.json"][:kept]
    assert "manifest.json is damaged" in causes(save(files)[0])
