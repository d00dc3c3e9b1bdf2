"""Properties of the gate, on generated environments, and the ways to pass that must not be."""

import copy
import json
import os
import random
import zipfile

import pytest
from harness import FIXTURES, PROGRAMS, REFUSE_THREADS, cuprobe, document, findings, only, write
from packing import docker_files, hard_link, tar, zipped
from shapes import WIDE, distribution, install, library, wheel
from stand_ins import library as linked

GPUS = ["--gpu", "A100,H100"]
# Each is worse than the one before, on at least one of the GPUs.
LADDER = [WIDE, "sm_80 compute_80", "sm_80", "sm_75"]
SEEDS = range(12)


def generate(rng):
    """Packages by name, each with its files' places on the ladder. Packages share file names."""
    names = ["_C", "ops", "kernels", "attention"]
    return {
        package: {name: rng.randrange(3) for name in rng.sample(names, rng.randint(1, 3))}
        for package in rng.sample(["alpha", "beta", "gamma", "delta"], rng.randint(2, 4))
    }


def files_of(package, files):
    code = {f"{package}/{name}.so": library(LADDER[step]) for name, step in files.items()}
    return {**code, f"{package}/__init__.py": b"pass"}


def build(folder, packages, version="1"):
    for package, files in packages.items():
        install(folder, package, version, files_of(package, files))
    return folder


def saved(path, *arguments):
    text = cuprobe("check", path, *(arguments or GPUS), "--json", exit=None).stdout
    return ["--baseline", write(path.with_suffix(".json"), text)]


def renamed(packages, rng):
    def shuffled(files):
        return {f"new{rng.randrange(10**6)}x": step for step in files.values()}

    return {package: shuffled(files) for package, files in packages.items()}


def harms(packages):
    """Every way to remove or worsen one thing, also beside something new and sound."""
    for package, files in packages.items():
        rest = {name: each for name, each in packages.items() if name != package}
        yield rest
        yield {**rest, package: {}, "newcomer": files}
        for name, step in files.items():
            worse, without = copy.deepcopy(packages), copy.deepcopy(packages)
            worse[package][name] = step + 1
            del without[package][name]
            yield worse
            yield {**without, "newcomer": {name: 0}}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_harm_is_noticed_and_renaming_is_none(seed, tmp_path):
    rng = random.Random(seed)
    packages = generate(rng)
    baseline = saved(build(tmp_path / "before", packages))
    cuprobe("check", build(tmp_path / "same", renamed(packages, rng), "2"), *GPUS, *baseline)
    for number, harmed in enumerate(harms(packages)):
        after = build(tmp_path / f"after{number}", renamed(harmed, rng) if number % 3 else harmed)
        cuprobe("check", after, *GPUS, *baseline, exit=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_files_get_the_same_verdicts_however_they_come(seed, tmp_path):
    def verdicts(*paths):
        packages = document("check", *paths, *GPUS, exit=None)["packages"]
        return sorted((p["name"], p["gpu"], p["verdict"], p["unavailable"]) for p in packages)

    packages = generate(random.Random(seed))
    wheels = [wheel(tmp_path, name, "1", files_of(name, files)) for name, files in packages.items()]
    site, members, first_names = tmp_path / "venv/lib/python3.12/site-packages", {}, {}
    for package, files in packages.items():
        for name, data in distribution(package, "1", files_of(package, files)).items():
            member = str((site / name).relative_to(tmp_path))
            first = first_names.setdefault(data, member)
            members[member] = data if first == member else hard_link(first)
            write(site / name, data)
            if first != member:
                (site / name).unlink()
                os.link(tmp_path / first, site / name)
    archive = write(tmp_path / "venv.tar", tar(members))
    image = write(tmp_path / "image.tar", tar(docker_files({"app": [members]})))
    expected = verdicts(*wheels)
    assert len(expected) == 2 * len(packages)
    assert verdicts(tmp_path / "venv") == verdicts(archive) == verdicts(image) == expected


def test_a_tar_with_one_package_is_no_wheel(tmp_path):
    files = distribution("a", "1", {"a/w.so": library(WIDE)}) | {"app/main.so": library("sm_80")}
    cuprobe("check", write(tmp_path / "x.tar", tar(files)), "--gpu", "H100", exit=1)


def test_a_version_with_an_epoch_keeps_its_package(tmp_path):
    path = wheel(tmp_path, "a", "1!2.0", {"w.so": library(WIDE), "h.so": library("sm_90a")})
    (package,) = document("check", path, "--gpu", "A100")["packages"]
    assert (package["version"], package["unavailable"]) == ("1!2.0", ["h.so"])


def test_a_baseline_of_a_run_that_did_not_look_is_refused(tmp_path):
    def refusal(baseline):
        return cuprobe("check", PROGRAMS / "native", *GPUS, *baseline, exit=2).stderr

    assert "could not read" in refusal(saved(tmp_path / "absent.whl"))
    machine = json.loads((FIXTURES / "saved/schema_1.json").read_text()) | {"devices": []}
    no_gpu = ["--machine", write(tmp_path / "machine", json.dumps(machine))]
    assert "no GPU" in refusal(saved(build(tmp_path / "venv", {"a": {"k": 0}}), *no_gpu))


def test_one_packages_known_finding_does_not_excuse_anothers(lib, tmp_path):
    user = lib("k.so", needs=[lib("libcudart.so.12", defines=["f"])], calls=["cudaFree"])

    def environment(name):
        old = lib("libcudart.so.12", defines=["cudaMalloc"]).read_bytes()
        install(tmp_path / name, "nvidia-cuda-runtime-cu12", "12", {"libcudart.so.12": old})
        install(tmp_path / name, name, "1", {"k.so": user.read_bytes()})
        return tmp_path / name

    baseline = saved(environment("a"))
    cuprobe("check", tmp_path / "a", *GPUS, *baseline)
    assert "library_mismatch" in cuprobe("check", environment("b"), *GPUS, *baseline, exit=1).stdout


def test_a_listed_library_that_is_gone_is_reported(tmp_path):
    module = install(tmp_path, "a", "1", {"a/k.so": library("sm_80")}) / "a/k.so"
    module.unlink()
    assert "a/k.so" in only(findings("check", tmp_path, *GPUS), "package_incomplete", "warning")
    module.symlink_to("/gone/k.so")
    only(findings("check", tmp_path, *GPUS), "package_incomplete", "warning")


def test_text_on_standard_input_is_an_error():
    assert "only text" in cuprobe("check", "-", *GPUS, stdin=b"No such image\n", exit=2).stderr


@pytest.mark.parametrize("place", ["base", "venv"])
def test_another_pythons_packages_are_left_out(place, tmp_path):
    venv = build(tmp_path / "venv", {"a": {"k": 0}})
    settings = f"home = {tmp_path}/base/bin\ninclude-system-site-packages = true\nversion = 3.12.0"
    write(venv / "pyvenv.cfg", settings)
    for version, exit in [("3.10", 0), ("3.12", 1)]:
        write(tmp_path / place / f"lib/python{version}/site-packages/k.so", library("sm_75"))
        cuprobe("check", *GPUS, env={"VIRTUAL_ENV": venv}, exit=exit)


def test_a_check_needs_no_thread(tmp_path):
    sandbox = linked(tmp_path / "sandbox.so", source=REFUSE_THREADS)
    result = document("check", PROGRAMS, *GPUS, env={"LD_PRELOAD": sandbox}, exit=1)
    assert result == document("check", PROGRAMS, *GPUS, exit=1)


def test_a_valid_zip_is_not_called_damaged(tmp_path):
    with_empty_member = zipped({"a.so": library(WIDE), "b.py": b""}, zipfile.ZIP_LZMA)
    cuprobe("check", write(tmp_path / "a.zip", with_empty_member), *GPUS)
    deflate64 = zipped({"a.so": library(WIDE)}).replace(b"\0\0\x08\0", b"\0\0\x09\0")
    (error,) = document("check", write(tmp_path / "b.zip", deflate64), *GPUS, exit=2)["errors"]
    assert "method 9" in error["cause"] and "damaged" not in str(error)


@pytest.mark.parametrize("name", ["Jetson T2000", "V100:535"])
def test_a_name_that_only_looks_known_is_refused(name):
    assert "unknown GPU" in cuprobe("check", PROGRAMS / "native", "--gpu", name, exit=2).stderr
