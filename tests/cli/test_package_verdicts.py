"""A package is judged as a whole."""

import io
import json
import os
import shutil
import tarfile
import zipfile

import pytest
from harness import CLI, PROGRAMS, SAMPLES, cuprobe, document, run, write
from shapes import WIDE, container, install, library, wheel

needs_archives = pytest.mark.skipif(
    os.environ.get("CUPROBE_HAS_ARCHIVES") == "false", reason="built without libarchive"
)

HOPPER_CUBIN = (SAMPLES / "12.0/k_90a.cubin").read_bytes()
NEW_PTX = "sm_80 compute_80-13.2"
EXIT_OF = {"runs": 0, "limited": 0, "fails": 1, "unknown": 3}

# Each shape maps a file to its units. The columns are a GPU, a driver and the verdict.
SHAPES = {
    "an optional module": (
        {"main.so": [WIDE], "hopper.so": ["sm_90a"]},
        ["H100 580 runs", "A100 580 limited", "V100 580 fails"],
    ),
    "a wide module of special kernels": (
        {"main.so": [WIDE], "special.so": ["sm_90a sm_100f"] * 3},
        ["T4 580 limited"],
    ),
    "kernels built GPU by GPU": (
        {"ops.so": [WIDE, WIDE, "sm_80 sm_89", "sm_90a"]},
        ["H100 580 limited", "V100 580 fails"],
    ),
    "three sets of targets show intent": (
        {"ops.so": [WIDE, "sm_80", "sm_75"]},
        ["H100 580 limited"],
    ),
    "a stale object": ({"ops.so": [WIDE, "sm_80"]}, ["H100 580 fails", "A100 580 runs"]),
    "a stale library": ({"a.so": [WIDE], "b.so": ["sm_80"]}, ["H100 580 fails"]),
    "numbers alone make no alternatives": (
        {"a1.so": [WIDE], "a2.so": ["sm_80"]},
        ["H100 580 fails"],
    ),
    "a second wide file is core too": (
        {"a.so": [WIDE, "sm_90a"], "b.so": ["sm_75 sm_80 sm_90"]},
        ["B200 580 fails", "H100 580 runs"],
    ),
    "a module that needs newer hardware": (
        {"main.so": [WIDE, "sm_90a"], "flash.so": ["sm_80 sm_90 sm_100 sm_120"]},
        ["T4 580 limited", "V100 580 fails"],
    ),
    "the largest file is not the main one": (
        {"common.so": [WIDE], "flash.so": ["sm_80 sm_90a"] * 9, "mla.so": ["sm_90a"]},
        ["sm_120 580 limited"],
    ),
    "a module that starts later, with no sign of a build by GPU": (
        {"main.so": [WIDE], "flash.so": ["sm_80 sm_90 sm_100 sm_120"]},
        ["T4 580 limited"],
    ),
    "a module that has the newest GPU is not stale": (
        {"main.so": [WIDE, "sm_90a"], "sparse.so": ["sm_80 sm_90 sm_120"]},
        ["B200 580 limited"],
    ),
    "a few wider units are not the usual build": (
        {"m.so": ["sm_80 sm_90 sm_100"] * 4 + ["sm_75 sm_80 sm_90 sm_100", "sm_75 sm_80 sm_90"]},
        ["T4 580 fails"],
    ),
    "two modules are not each other's alternatives": (
        {
            f"{cuda}/gemm_int{bits}.so": [targets]
            for cuda in ["cu126", "cu130"]
            for bits, targets in [(4, "sm_80"), (8, "sm_90")]
        },
        ["H100 580 fails"],
    ),
    "nothing is wide": (
        {"a.so": ["sm_90a"], "b.so": ["sm_100"]},
        ["H100 580 limited", "B200 580 limited", "A100 580 fails"],
    ),
    "the driver refuses a module that fits": (
        {"main.so": [WIDE, "sm_90a"], "marlin.so": [NEW_PTX]},
        ["H100 580 fails", "H100 595 runs", "T4 580 limited"],
    ),
    "one library for each CUDA version": (
        {"libk_cuda120.so": ["sm_90-12.0"], "libk_cuda130.so": [WIDE]},
        ["H100 570 limited", "H100 580 runs", "B200 580 limited", "B200 570 fails"],
    ),
    "one folder for each CUDA version": (
        {"v12/k.so": ["sm_90-12.0"], "v13/k.so": [WIDE]},
        ["H100 570 limited"],
    ),
    "one library for each GPU": (
        {"attn_sm80.so": ["sm_80"], "attn_sm90.so": ["sm_90"]},
        ["H100 580 limited", "T4 580 fails"],
    ),
    "a number that is no version makes no alternative": (
        {"fft_cuda_2d.so": [WIDE], "fft_cuda_3d.so": ["sm_80"]},
        ["H100 580 fails"],
    ),
    "a bundled library of NVIDIA's shows no intent": (
        {"ops.so": [WIDE, "sm_80"], "libcublas-0123abcd.so.13": [WIDE, "sm_90a"]},
        ["H100 580 fails", "A100 580 limited"],
    ),
    "cuSPARSELt beside other code": (
        {"ops.so": [WIDE], "libcusparseLt.so.0": ["sm_80 sm_90"]},
        ["T4 580 limited"],
    ),
    "cuSPARSELt alone, with a stray": (
        {"libcusparseLt.so.0": ["sm_80 sm_90 sm_100", "sm_80 sm_86 sm_89 compute_52-12.4"]},
        ["T4 580 fails", "B200 580 runs"],
    ),
    "a tool": ({"libcupti.so.13": [WIDE]}, ["H100 570 limited"]),
}


def files_of(shape):
    return {f"pkg/{name}": library(*units) for name, units in shape.items()}


def packages(*arguments, **options):
    return document("check", *arguments, **options)["packages"]


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape(name, tmp_path):
    shape, columns = SHAPES[name]
    install(tmp_path, "pkg", "1.0", files_of(shape))
    for gpu, driver, verdict in map(str.split, columns):
        result = document(
            "check", tmp_path, "--gpu", gpu, "--driver", driver, exit=EXIT_OF[verdict]
        )
        assert [package["verdict"] for package in result["packages"]] == [verdict]
        assert all(file["passed"] for file in result["results"]) == (verdict != "fails")


@pytest.mark.parametrize("folder", ["plain", "job-1234", "cuda-13.0", "tests"])
def test_where_a_package_lies_does_not_matter(tmp_path, folder):
    place = tmp_path / folder
    install(place, "two", "1.0", files_of(SHAPES["one folder for each CUDA version"][0]))
    install(place, "wide", "1.0", {"wide/k.fatbin": container("sm_75 sm_80 sm_120")})
    found = packages(place, "--gpu", "H100", "--driver", "570", exit=1)
    assert {each["name"]: each["verdict"] for each in found} == {"two": "limited", "wide": "fails"}


@needs_archives
def test_a_wheels_own_version_is_no_cuda_version(tmp_path):
    files = files_of(SHAPES["one library for each CUDA version"][0])
    (found,) = packages(wheel(tmp_path, "pkg", "13.1", files), "--gpu", "H100", "--driver", "570")
    assert found["verdict"] == "limited"


def test_a_limited_package_names_what_is_unavailable_and_its_file_keeps_its_verdict(tmp_path):
    install(tmp_path, "pkg", "1.0", files_of(SHAPES["an optional module"][0]))
    result = document("check", tmp_path, "--gpu", "A100")
    assert result["packages"][0]["unavailable"] == ["pkg/hopper.so"]
    assert [(each["verdict"], each["passed"]) for each in result["results"]] == [
        ("fails", True),
        ("native", True),
    ]
    assert "without pkg/hopper.so" in cuprobe("check", tmp_path, "--gpu", "A100").stdout
    (strict,) = packages(tmp_path, "--gpu", "A100", "--require", "complete", exit=1)
    assert (strict["verdict"], strict["passed"]) == ("limited", False)


def test_data_never_fails_a_package_and_loose_code_alone_must_fit(tmp_path):
    install(tmp_path / "a", "data", "1", {"k.cubin": HOPPER_CUBIN, "k.fatbin": container("sm_90")})
    assert packages(tmp_path / "a", "--gpu", "A100", exit=3)[0]["verdict"] == "unknown"
    install(tmp_path / "b", "fft", "1", {"fft.so": library(loose=("sm_80", "sm_90"))})
    verdicts = [each["verdict"] for each in packages(tmp_path / "b", "--gpu", "A100,T4", exit=1)]
    assert verdicts == ["limited", "fails"]


def test_code_that_cannot_be_read_leaves_a_package_unknown(tmp_path):
    unreadable = (SAMPLES / "link/debug_only").read_bytes()
    install(tmp_path, "pkg", "1", {"a.so": library(WIDE, "sm_90a"), "b.so": unreadable})
    assert packages(tmp_path, "--gpu", "H100", exit=3)[0]["verdict"] == "unknown"


def test_an_optional_library_does_not_fail_the_environment_that_needs_it(tmp_path):
    sparse = library("sm_80 sm_90", soname="libcusparseLt.so.0")
    install(tmp_path, "nvidia-cusparselt", "0.8", {"libcusparseLt.so.0": sparse})
    install(tmp_path, "frame", "2", {"core.so": library(WIDE, needs=("libcusparseLt.so.0",))})
    verdicts = {
        each["name"]: each["verdict"] for each in packages(tmp_path, "--gpu", "T4", exit=None)
    }
    assert verdicts == {"nvidia-cusparselt": "limited", "frame": "runs"}


def test_the_culprit_comes_first_on_one_screen_without_compiler_flags(tmp_path):
    old = "sm_90-12.0"
    install(tmp_path, "cubins", "1", {f"c/{number}.cubin": HOPPER_CUBIN for number in range(300)})
    install(tmp_path, "addon", "1", {"addon.so": library(old, needs=("libcore.so",))})
    install(tmp_path, "a-cublas", "12", {"libcublas.so.12": library(old)})
    install(tmp_path, "torch", "2.7.1", {"libcore.so": library(old, soname="libcore.so")})
    text = cuprobe("check", tmp_path, "--gpu", "B200,RTX 5090", exit=1).stdout
    assert text.startswith(
        "error[package_fails]: torch 2.7.1 has no code for the B200 and RTX 5090"
    )
    assert "The same stops addon" in text
    assert len(text.splitlines()) < 20 and "-gencode" not in text
    everything = cuprobe("check", tmp_path, "--gpu", "B200", "-v", exit=1).stdout
    assert "c/299.cubin" in everything and "-gencode" not in everything


@needs_archives
def test_a_wheels_maker_gets_the_flags_for_every_gpu(tmp_path):
    path = wheel(tmp_path, "pkg", "1.0", {"a.so": library("sm_90-12.0")})
    text = cuprobe("check", path, "--gpu", "B200,RTX 5090", exit=1).stdout
    assert "CUDA 12.8 or later" in text and "code=sm_100 " in text and "code=sm_120 " in text


def test_one_reason_for_several_gpus_has_a_fix_for_each():
    arguments = [PROGRAMS / "ptx_newer_than_driver", "--gpu", "H100,B200", "--driver", "580"]
    text = cuprobe("check", *arguments, exit=1).stdout
    assert "code=sm_90" in text and "code=sm_100" in text


def test_a_jit_warning_gives_the_size_and_the_cache(tmp_path):
    install(tmp_path, "pkg", "1", {"a.so": library("compute_80")})
    (package,) = packages(tmp_path, "--gpu", "H100")
    assert package["jit_ptx_bytes"] > 0 and "of PTX" in package["reason"]
    for path in [tmp_path, PROGRAMS / "default_12"]:
        text = cuprobe("check", path, "--gpu", "H100", env={"CUDA_CACHE_DISABLE": 1}).stdout
        assert "of PTX" in text and "CUDA_CACHE_DISABLE" in text
    cuprobe("check", tmp_path, "--gpu", "H100", "--require", "native", exit=1)


def test_verbose_names_every_missing_kernel(tmp_path):
    stale = (PROGRAMS / "stale_object_in_wide_build").read_bytes()
    install(tmp_path, "pkg", "1", {"a.so": stale})
    text = cuprobe("check", tmp_path, "--gpu", "V100", "-v", exit=1).stdout
    assert "  missing: first_kernel(" in text and "  missing: second_kernel(" in text


def test_a_folder_within_an_environment_is_still_its_package(tmp_path):
    site = install(tmp_path, "pkg", "1.0", files_of(SHAPES["an optional module"][0]))
    assert packages("pkg", "--gpu", "A100", cwd=site)[0]["verdict"] == "limited"
    assert packages(site / "pkg/hopper.so", "--gpu", "A100", exit=1) == []


def tarred(files, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


@needs_archives
def test_conda_packages_packed_and_installed_and_an_image(tmp_path):
    files = files_of(SHAPES["an optional module"][0])
    index = {"name": "pkg", "version": "1.0", "build": "0"}
    info = {"info/index.json": json.dumps(index).encode()}
    old = write(tmp_path / "pkg-1.0-0.tar.bz2", tarred({**info, **files}, "w:bz2"))
    with zipfile.ZipFile(new := tmp_path / "pkg-1.0-0.conda", "w") as archive:
        archive.writestr("info-pkg-1.0-0.tar.gz", tarred(info, "w:gz"))
        archive.writestr("pkg-pkg-1.0-0.tar.gz", tarred(files, "w:gz"))
    record = json.dumps({**index, "files": list(files), "paths_data": {"name": "other"}})
    installed = {**files, "conda-meta/pkg-1.0-0.json": record.encode()}
    for name, data in installed.items():
        write(tmp_path / "env" / name, data)
    layer = tarred({f"opt/conda/{name}": data for name, data in installed.items()})
    manifest = json.dumps([{"Config": "c.json", "Layers": ["l/layer.tar"]}]).encode()
    image = write(tmp_path / "image.tar", tarred({"manifest.json": manifest, "l/layer.tar": layer}))
    for path, is_installed in [(old, False), (new, False), (tmp_path / "env", True), (image, True)]:
        (package,) = packages(path, "--gpu", "A100")
        assert (package["name"], package["version"], package["kind"]) == ("pkg", "1.0", "conda")
        assert (package["installed"], package["unavailable"]) == (is_installed, ["pkg/hopper.so"])


def test_damaged_metadata_is_reported_and_the_files_are_still_judged(tmp_path):
    site = install(tmp_path, "pkg", "1.0", {"a.so": library("sm_80")})
    write(site / "pkg-1.0.dist-info/RECORD", b"\0\1 rubbish")
    result = document("check", tmp_path, "--gpu", "H100", exit=1)
    assert [each["id"] for each in result["findings"]] == ["metadata_damaged"]
    assert [each["verdict"] for each in result["results"]] == ["fails"]


@pytest.mark.parametrize(
    "name, passes",
    [
        ("libcublas.so.13", True),
        ("libcudnn_ops-0123abcd.so.9.1.0", True),
        ("libcublasLt_static.a", True),
        ("libcublas_helpers.so", False),
        ("libnvinfer_myplugin.so", False),
        ("libnccl-net.so", False),
    ],
)
def test_only_nvidias_whole_names_choose_for_themselves(name, passes, tmp_path):
    path = write(tmp_path / name, library(WIDE, "sm_80"))
    (result,) = document("check", path, "--gpu", "H100", exit=0 if passes else 1)["results"]
    assert ("NVIDIA's" in result["reason"]) == passes


def test_cuptis_checkpoint_library_is_known_by_its_code(tmp_path):
    cuptis = library(loose=("sm_80",), data=SAMPLES / "13.2/k_80.cubin")
    for name, content, verdict in [("a", cuptis, "limited"), ("b", library("sm_80"), "fails")]:
        install(tmp_path / name, "pkg", "1.0", {"libcheckpoint.so": content})
        (package,) = packages(tmp_path / name, "--gpu", "H100", exit=EXIT_OF[verdict])
        assert package["verdict"] == verdict


def test_cubins_that_are_data_and_do_not_load_meet_no_requirement(tmp_path):
    path = write(tmp_path / "k.so", library(data=SAMPLES / "13.2/k_80.cubin"))
    assert "data" in document("check", path, "--gpu", "H100", exit=3)["causes"][0]["evidence"]
    cuprobe("check", path, "--gpu", "H100", "--require", "native", exit=1)
    cuprobe("check", path, "--gpu", "A100", "--require", "native", exit=0)
    install(tmp_path / "venv", "pkg", "1.0", {"k.so": path.read_bytes()})
    (package,) = packages(tmp_path / "venv", "--gpu", "H100", exit=3)
    assert (package["verdict"], package["unavailable"]) == ("unknown", ["k.so"])


def test_one_build_is_advised_for_an_old_and_a_new_gpu(tmp_path):
    install(tmp_path, "pkg", "1.0", {"a.so": library("sm_80 sm_90")})
    text = cuprobe("check", tmp_path, "--gpu", "V100,RTX 5090", exit=1).stdout
    assert "sm_70 and sm_120 (CUDA 12.8 to 12.x)" in text


def test_allow_partial_hides_no_refusal_by_the_driver(tmp_path):
    path = write(tmp_path / "a.so", library(WIDE, NEW_PTX))
    arguments = [path, "--gpu", "H100", "--driver", "580", "--allow-partial"]
    (result,) = document("check", *arguments, exit=1)["results"]
    assert (result["cause"], result["cuda_error"]) == ("ptx_too_new", 222)


def test_lto_ir_for_nvjitlink_makes_no_file_partial(tmp_path):
    path = write(tmp_path / "a.so", library(WIDE, loose=("lto_80",)))
    assert document("check", path, "--gpu", "H100")["results"][0]["verdict"] == "native"


def test_lone_cubins_share_a_line(tmp_path):
    for number in range(100):
        write(tmp_path / f"{number}.cubin", HOPPER_CUBIN)
    lines = cuprobe("check", tmp_path, "--gpu", "A100", exit=1).stdout.splitlines()
    assert len(lines) < 15 and "and 96 more" in lines[2]


def test_markdown_keeps_a_name_from_becoming_markup(tmp_path):
    install(tmp_path, "pkg", "1|<b>[x](www.y)@z", {"a.so": library("sm_80")})
    text = cuprobe("check", tmp_path, "--gpu", "H100", "--markdown", exit=1).stdout
    assert r"| pkg 1\|&lt;b&gt;\[x\](www\.y)@&#8203;z | **FAILS** |" in text.splitlines()


def test_no_path_means_the_own_environment_and_then_the_active_one(tmp_path):
    install(tmp_path / "active", "other", "1", {"a.so": library("sm_90")})
    install(tmp_path / "own", "cuprobe", "1", {})
    (tmp_path / "own/bin").mkdir()
    command = shutil.copy(CLI, tmp_path / "own/bin")

    def checked():
        env = {"VIRTUAL_ENV": tmp_path / "active"}
        return run(command, "check", "--gpu", "H100", env=env).stdout

    assert "other 1" in checked() and "(the active environment)" in checked()
    install(tmp_path / "own", "mine", "2", {"a.so": library("sm_90")})
    assert "mine 2" in checked() and f"Checked {tmp_path / 'own'} (where" in checked()


@pytest.mark.parametrize("inherits", ["true", "false"])
def test_no_path_includes_what_the_environment_inherits(tmp_path, inherits):
    install(tmp_path / "venv", "own", "1", {"a.so": library("sm_90")})
    install(tmp_path / "home/.local", "users", "1", {"b.so": library("sm_90")})
    site = install(tmp_path / "usr/local", "debians", "1", {"c.so": library("sm_90")})
    for prefix in ["home/.local", "usr/local"]:
        (tmp_path / prefix / "pyvenv.cfg").unlink()
    site.rename(site.with_name("dist-packages"))
    settings = f"home = {tmp_path}/usr/bin\ninclude-system-site-packages = {inherits}\n"
    write(tmp_path / "venv/pyvenv.cfg", settings)
    env = {"VIRTUAL_ENV": tmp_path / "venv", "HOME": tmp_path / "home"}
    env |= {"PYTHONUSERBASE": "", "PYTHONNOUSERSITE": ""}
    names = {package["name"] for package in packages("--gpu", "H100", env=env)}
    assert names == ({"own", "users", "debians"} if inherits == "true" else {"own"})


@needs_archives
@pytest.mark.parametrize("is_linked", [True, False])
def test_a_largest_file_that_starts_later_is_needed_if_linked_and_else_named(tmp_path, is_linked):
    files = {
        "t/libmain.so": library(*["sm_80 sm_90 sm_100 sm_120"] * 3, soname="libmain.so"),
        "t/libside.so": library(WIDE),
        "t/_C.so": library(needs=("libmain.so",) if is_linked else ()),
    }
    found = document("check", wheel(tmp_path, "t", "1", files), "--gpu", "T4", exit=int(is_linked))
    said = "only if it can do without its largest file, t/libmain.so"
    assert (said in found["packages"][0]["reason"]) != is_linked
