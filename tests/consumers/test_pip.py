"""Every way to install the wheel, outside the checkout. pip must be able to fetch meson-python.

CUPROBE_WHEEL names a wheel to test in place of a new one, CUPROBE_WHEEL_SETUP holds options for
Meson, and CUPROBE_PYTHON_TOOLS is the folder of `pyproject-build`, `pipx` and `uvx`.
"""

import io
import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import NO_DRIVER, PROGRAMS, must, run, write

OLDEST_PYTHON = Path(os.environ.get("CUPROBE_OTHER_VERSIONS", "/nonexistent"), "bin/python3.9")
# As deep as CI's own build folder, so that ccache sees the same commands.
SETTINGS = ["build-dir=build-ci/wheel", f"compile-args=-j{os.cpu_count()}"]
SETTINGS += [f"setup-args={each}" for each in os.environ.get("CUPROBE_WHEEL_SETUP", "").split()]
MANYLINUX = {"c", "m", "dl", "rt", "pthread", "gcc_s", "stdc++", "z"}


def tool(name):
    return shutil.which(name, path=os.environ.get("CUPROBE_PYTHON_TOOLS")) or pytest.skip(
        f"{name} is not installed"
    )


def pip_install(*arguments, python=sys.executable, into):
    must(python, "-m", "venv", into)
    must(into / "bin/python", "-m", "pip", "install", *arguments)
    return into


@pytest.fixture(scope="module")
def wheel(request, tmp_path_factory):
    """Built from the sdist."""
    if "CUPROBE_WHEEL" in os.environ:
        return Path(os.environ["CUPROBE_WHEEL"]).resolve()
    folder, source = tmp_path_factory.mktemp("dist"), request.getfixturevalue("repository")
    source = shutil.copytree(source, folder / "source")
    must(tool("pyproject-build"), "--outdir", folder, *[f"-C{each}" for each in SETTINGS], source)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "an [odd] näme*"
    return pip_install("--no-index", wheel, into=folder)


def assert_gates(*command, env=None):
    for name, exit, words in [("native", 0, "native"), ("cubin_too_old", 1, "not sm_90")]:
        done = run(*command, "check", PROGRAMS / name, "--gpu", "H100", env=env, cwd="/")
        assert done.returncode == exit and words in done.stdout, done.stdout + done.stderr


def assert_works(environment):
    assert_gates(environment / "bin/cuprobe")
    assert_gates(environment / "bin/python", "-m", "cuprobe")
    code = "import sys, cuprobe as c; print(c.check(sys.argv[1], gpu='H100').passed, c.devices())"
    output = must(environment / "bin/python", "-c", code, PROGRAMS / "native", env=NO_DRIVER)
    assert output == "True []\n"


def test_one_small_wheel_serves_every_python(wheel):
    assert re.fullmatch(r"cuprobe-[\d.]+-py3-none-(many)?linux.+\.whl", wheel.name)
    assert wheel.stat().st_size < 3_000_000
    with zipfile.ZipFile(wheel) as archive:
        (metadata,) = [name for name in archive.namelist() if name.endswith("/METADATA")]
        assert not re.findall(r"^(Requires-Dist|License)", archive.read(metadata).decode(), re.M)


def test_it_works_in_a_new_environment(installed):
    assert_works(installed)


@pytest.mark.skipif(not OLDEST_PYTHON.exists(), reason="CUPROBE_OTHER_VERSIONS has no Python 3.9")
def test_it_works_in_the_oldest_python(wheel, tmp_path):
    assert_works(pip_install("--no-index", wheel, python=OLDEST_PYTHON, into=tmp_path))


def test_the_command_is_no_script(installed):
    assert (installed / "bin/cuprobe").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("kind", ["gz", "xz", "bz2", "zst", "lz4", "zip"])
def test_it_opens_packages_with_no_library_beyond_manylinux(installed, tmp_path, kind):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(PROGRAMS / "cubin_too_old", "cubin_too_old")
    package = write(tmp_path / "package.tar", packed.getvalue())
    if kind == "zip":
        with zipfile.ZipFile(tmp_path / "package.tar.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(package, package.name)
    else:
        packer = {"gz": "gzip", "bz2": "bzip2", "zst": "zstd"}.get(kind, kind)
        must("sh", "-c", f"{packer} <package.tar >package.tar.{kind}", cwd=tmp_path)

    arguments = ["check", f"{package}.{kind}", "--gpu", "H100"]
    done = run(installed / "bin/cuprobe", *arguments, env={"LD_DEBUG": "files"})
    assert done.returncode == 1 and "not sm_90" in done.stdout
    loaded = re.findall(r"calling init: (.*)", done.stderr)
    outside = [Path(path).name for path in loaded if not path.startswith(str(installed))]
    names = {re.match(r"(?:lib)?(.+?)\.so", name)[1] for name in outside}
    assert "c" in names and {name for name in names if "ld-linux" not in name} <= MANYLINUX


def test_it_has_the_notices_of_the_libraries_within(installed):
    (notices,) = installed.glob("lib/*/site-packages/cuprobe/NOTICES.txt")
    _, *parts = re.split(r"^======== (\S+) ========$", notices.read_text(), flags=re.M)
    texts = dict(zip(parts[::2], parts[1::2]))
    assert {"nlohmann_json", "spdlog", "CLI11", "zstd", "LZ4", "libarchive", "xz"} <= set(texts)
    assert [name for name, text in texts.items() if "copyright" not in text.lower()] == []


def test_check_with_no_path_checks_its_own_environment(wheel, tmp_path):
    environment = pip_install("--no-index", wheel, into=tmp_path / "own")
    (packages,) = environment.glob("lib/*/site-packages")
    write(packages / "stale/kernels.so", (PROGRAMS / "cubin_too_old").read_bytes())
    write(packages / "stale-1.0.dist-info/METADATA", "Name: stale\nVersion: 1.0\n")
    write(packages / "stale-1.0.dist-info/RECORD", "stale/kernels.so,,\n")
    link = tmp_path / "link"
    link.symlink_to(environment / "bin/cuprobe")
    for command in [[link], [environment / "bin/python", "-m", "cuprobe"]]:
        done = run(*command, "check", "--gpu", "H100", "--json", env={"VIRTUAL_ENV": PROGRAMS})
        (result,) = json.loads(done.stdout)["results"]
        assert done.returncode == 1 and result["path"].endswith("stale/kernels.so")


@pytest.mark.parametrize("option", ["--target", "--prefix"])
def test_other_layouts(installed, wheel, tmp_path, option):
    pip = [installed / "bin/python", "-m", "pip"]
    must(*pip, "install", "--no-index", "--ignore-installed", option, tmp_path, wheel)
    assert_gates(tmp_path / "bin/cuprobe")
    (package,) = tmp_path.rglob("cuprobe/__init__.py")
    assert_gates(sys.executable, "-m", "cuprobe", env={"PYTHONPATH": package.parents[1]})


def test_a_stray_copy_of_the_command_says_what_is_wrong(installed, tmp_path):
    done = run(shutil.copy(installed / "bin/cuprobe", tmp_path), "--version")
    assert done.returncode == 2 and "only where it was installed" in done.stderr


def test_pipx(wheel, tmp_path):
    env = {"PIPX_HOME": tmp_path / "home", "PIPX_BIN_DIR": tmp_path, "PIPX_MAN_DIR": tmp_path}
    must(tool("pipx"), "install", wheel, env=env)
    assert_gates(tmp_path / "cuprobe")


@pytest.mark.parametrize("mode", ["hardlink", "symlink"])
def test_uvx(wheel, tmp_path, mode):
    options = ["--offline", "--python", sys.executable, "--link-mode", mode, "--from", wheel]
    assert_gates(tool("uvx"), *options, "cuprobe", env={"UV_CACHE_DIR": tmp_path})


@pytest.mark.parametrize("scheme", ["", "git+file://"], ids=["folder", "git"])
def test_from_source(repository, tmp_path, scheme):
    source = shutil.copytree(repository, tmp_path / "source")
    settings = [f"--config-settings={each}" for each in SETTINGS]
    # An older pip keeps only the last of a repeated setting.
    environment = pip_install("--upgrade", "pip", into=tmp_path / "venv")
    must(environment / "bin/pip", "install", *settings, f"{scheme}{source}")
    shutil.rmtree(source)
    assert_works(environment)
