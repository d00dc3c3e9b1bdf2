"""What one Python imports is one environment, however its packages got there."""

import json
import os
import random
import shutil

import pytest
import shapes
from harness import causes, cuprobe, document, findings, only, write
from stand_ins import content_of, distribution, install, put, site_packages

pytestmark = pytest.mark.usefixtures("no_search_path")
H100 = ["--gpu", "H100"]
OLD_CALL, NEW_CALL = "_ZN3c104stepEi", "_ZN3c104stepEl"


@pytest.fixture
def torch(lib):
    files = {
        "torch/__init__.py": "",
        "torch/version.py": "cuda = '13.0'\n",
        "torch/lib/libc10.so": lib("libc10.so", defines=[NEW_CALL]),
        "torch/lib/libtorch_cuda.so": lib("libtorch_cuda.so", device_code=True),
    }
    return distribution("torch", "2.9.1", files)


@pytest.fixture
def extension(lib):
    """The files of an extension that calls this function of PyTorch."""

    def build(call):
        c10 = lib("libc10.so", defines=[call])
        module = lib("_C.so", calls=[call], needs=[c10], device_code=True)
        return {"ops/__init__.py": "", "ops/_C.so": module}

    return build


def new_venv(folder, settings=""):
    return write(folder / "pyvenv.cfg", f"version = 3.12.0\n{settings}").parent


def packaged(files):
    return distribution("ops", "1.0", files, ["torch"])


def in_the_base(folder, venv, files):
    install(folder, packaged(files))
    new_venv(venv, f"home = {folder}/bin\ninclude-system-site-packages = true\n")


def in_the_users_site(folder, venv, files):
    install(folder, packaged(files))
    new_venv(venv, "include-system-site-packages = true\n")
    return {"PYTHONUSERBASE": folder}


def by_a_path_file(folder, venv, files):
    install(venv, {"more.pth": f"{put(folder, packaged(files))}\n"})


def as_editable(folder, venv, files):
    install(venv, packaged({"__editable__.ops-1.0.pth": f"{put(folder, files)}\n"}))


def as_editable_with_a_finder(folder, venv, files):
    mapping = f"MAPPING: dict[str, str] = {{'ops': '{put(folder, files)}/ops'}}\n"
    loader = "import __editable___ops_1_0_finder; __editable___ops_1_0_finder.install()\n"
    files = {"__editable___ops_1_0_finder.py": mapping, "__editable__.ops-1.0.pth": loader}
    install(venv, packaged(files))


def on_pythonpath(folder, venv, files):
    return {"PYTHONPATH": put(folder, files)}


def without_a_record(folder, venv, files):
    info = "ops-1.0-py3.12.egg-info"
    metadata = {f"{info}/PKG-INFO": "Name: ops\nVersion: 1.0\n", f"{info}/top_level.txt": "ops\n"}
    install(venv, files, metadata)


def in_a_linked_folder(folder, venv, files):
    own = site_packages(install(venv, packaged(files))) / "ops"
    own.symlink_to(shutil.move(own, folder))


@pytest.mark.parametrize(
    "place",
    [
        in_the_base,
        in_the_users_site,
        by_a_path_file,
        as_editable,
        as_editable_with_a_finder,
        on_pythonpath,
        without_a_record,
        in_a_linked_folder,
    ],
)
@pytest.mark.parametrize("call", [OLD_CALL, NEW_CALL])
def test_an_extension_is_held_to_its_pytorch_wherever_it_lies(
    tmp_path, torch, extension, place, call
):
    venv = install(new_venv(tmp_path / "venv"), torch)
    env = place(tmp_path / "elsewhere", venv, extension(call))
    report = document("check", venv, *H100, env=env, exit=int(call == OLD_CALL))
    assert any(each["path"].endswith("ops/_C.so") for each in report["results"])
    ids = [each["id"] for each in report["findings"]]
    assert ids == (["built_for_other_framework"] if call == OLD_CALL else [])


def test_what_python_would_never_import_is_not_judged(tmp_path, torch, extension):
    venv = install(new_venv(tmp_path / "venv"), torch, packaged(extension(NEW_CALL)))
    in_the_base(tmp_path / "base", venv, extension(OLD_CALL))
    put(venv / "lib/python3.10/site-packages", {"old/k.so": shapes.library("sm_80")})
    assert findings("check", venv, *H100, exit=0) == []
    first = put(tmp_path / "first", extension(OLD_CALL))
    cuprobe("check", venv, *H100, env={"PYTHONPATH": first}, exit=1)


def test_the_owner_of_an_editable_package_gets_the_compilers_flags(tmp_path):
    venv = new_venv(tmp_path / "venv")
    files = {"ops/__init__.py": "", "ops/_C.so": shapes.library("sm_80")}
    as_editable(tmp_path / "project", venv, files)
    (cause,) = causes("check", venv, *H100, exit=1)
    assert "arch=compute_90,code=sm_90" in cause["fix"] and "Install" not in cause["fix"]


def test_a_symbol_of_the_stable_abi_counts_too(tmp_path, torch, extension):
    venv = install(new_venv(tmp_path), torch, packaged(extension("aoti_torch_new_call")))
    only(findings("check", venv, *H100, exit=1), "built_for_other_framework", "error")


WAYS_TO_INSTALL = [shutil.copy, os.link, os.symlink]
FOLDER_NAMES = ["venv", ".venv", "tests", "job-1234", "cu12", "an env", "build", "site-packages"]


def install_from(cache, venv, distributions, way):
    """As uv does it: each file but the RECORD comes from an unpacked wheel in a cache."""
    for files in distributions:
        unpacked = cache / next(path for path in files if path.endswith("/RECORD"))[:-17]
        for path, item in files.items():
            if not (unpacked / path).exists():
                write(unpacked / path, content_of(item))
            target = write(site_packages(venv) / path)
            target.unlink()
            (shutil.copy if path.endswith("RECORD") else way)(unpacked / path, target)
    return venv


@pytest.mark.parametrize("seed", range(12))
def test_the_same_packages_get_the_same_findings(tmp_path, lib, torch, extension, seed):
    chance = random.Random(seed)
    blas = lib("libcublas.so.10", defines=["f"])
    needy = lib("core.so", calls=["f"], needs=[blas], device_code=True)
    on_offer = [
        torch,
        packaged(extension(chance.choice([OLD_CALL, NEW_CALL]))),
        distribution("stale", "2", {"stale/k.so": shapes.library("sm_80")}),
        distribution("needy", "3", {"needy/core.so": needy}),
        distribution("nvidia-cublas-cu11", "11.0", {"nvidia/cublas/lib/libcublas.so.10": blas}),
        distribution("jaxlib", "0.6.0", {"jaxlib/xla.so": lib("xla.so")}),
    ]
    environments = [chance.sample(on_offer, chance.randint(2, 5)) for _ in range(2)]

    def answer(*paths):
        report = document("check", *paths, *H100, exit=None)
        assert report["errors"] == []
        found = [(each["id"], each["severity"], each["package"]) for each in report["findings"]]
        found += [(each["name"], each["verdict"]) for each in report["packages"]]
        return sorted(map(json.dumps, found))

    plain = [
        install(new_venv(tmp_path / f"plain{i}"), *each) for i, each in enumerate(environments)
    ]
    varied = [
        install_from(
            tmp_path / "cache",
            new_venv(tmp_path / f"varied{i}" / chance.choice(FOLDER_NAMES)),
            chance.sample(each, len(each)),
            chance.choice(WAYS_TO_INSTALL),
        )
        for i, each in enumerate(environments)
    ]
    alone = [answer(path) for path in plain]
    assert all(alone) and [answer(path) for path in varied] == alone
    assert answer(*varied) == answer(*reversed(varied)) == sorted(alone[0] + alone[1])


def checked(**options):
    """The package of the environment that a check without a path picks."""
    (package,) = document("check", *H100, **options)["packages"]
    return package["name"]


def holding(name, folder):
    return shapes.install(folder, name, "1", {f"{name}/k.so": shapes.library("sm_90")})


@pytest.mark.parametrize("place", [".venv", ".pixi/envs/default"])
def test_the_projects_environment_is_found_from_below(tmp_path, place):
    holding("project", tmp_path / place)
    below = write(tmp_path / "src/deep/a.py").parent
    assert checked(cwd=tmp_path) == checked(cwd=below) == "project"
    assert "(the project's environment)" in cuprobe("check", *H100, cwd=below).stdout


def test_which_environment_goes_first(tmp_path):
    for name in ["active", "conda", "tool"]:
        holding(name, tmp_path / name)
    project = holding("project", tmp_path / ".venv")
    write(tmp_path / "tool/uv-receipt.toml")
    overlay = new_venv(tmp_path / "overlay")
    install(overlay, {"_uv_ephemeral_overlay.pth": f'import site; site.addsitedir("{project}")\n'})
    for variable, folder, expected in [
        ("VIRTUAL_ENV", "active", "active"),
        ("CONDA_PREFIX", "conda", "conda"),
        ("VIRTUAL_ENV", "tool", "project"),
        ("VIRTUAL_ENV", "overlay", "project"),
    ]:
        assert checked(cwd=tmp_path, env={variable: tmp_path / folder}) == expected
