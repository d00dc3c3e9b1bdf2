"""Each recipe for CI passes a good release, and fails one that has lost CUDA code."""

import re
import shutil
import textwrap

import pytest
import tomllib
from harness import NO_DRIVER, SOURCE, write
from project import WHEEL, Project, library_with, release, script
from samples import blocks_of, marked, shell
from stand_ins import library

RELEASES = {
    "good": (["sm_75", "sm_80", "sm_90"], True),
    "without the T4": (["sm_80", "sm_90"], False),
    "without any CUDA code": ([], False),
}
each_release = pytest.mark.parametrize(("targets", "passes"), RELEASES.values(), ids=RELEASES)


def recipe(name):
    return marked("docs/guides/releases.md", f"tested by: tests/docs/test_recipes.py::test_{name}")


@pytest.fixture
def project():
    """cuprobe is installed already, and the runner has no GPU."""
    project = Project()
    del project.variables["LD_LIBRARY_PATH"]
    for installer in ["pip", "pipx"]:
        script(project.top / "bin" / installer, 'test "$*" = "install WHEEL"')
    return project


def github_step(project):
    commands = textwrap.dedent(recipe("github").split("run: |\n")[1])
    return shell(project, commands, "-e", GITHUB_STEP_SUMMARY="summary.md")


@each_release
def test_github(project, targets, passes):
    release(project.folder / WHEEL, "1.2", *targets)
    done = github_step(project)
    assert (done.returncode == 0) == passes, done.stdout
    assert "### cuprobe" in done.stdout
    assert done.stdout == (project.folder / "summary.md").read_text()


def test_github_with_nothing_built(project):
    (project.folder / WHEEL).unlink()
    assert github_step(project).returncode == 3


@each_release
def test_cibuildwheel(project, targets, passes):
    """It leaves out the commands with {abi3_wheel} for a wheel that is not abi3."""
    release(project.folder / WHEEL, "1.2", *targets)
    settings = tomllib.loads(recipe("cibuildwheel"))["tool"]["cibuildwheel"]
    (command,) = [each for each in settings["audit-command"] if "{wheel}" in each]
    done = shell(project, command.replace("{wheel}", WHEEL))
    assert (done.returncode == 0) == passes and "Checked" in done.stdout, done.stdout


@each_release
def test_docker(project, targets, passes):
    release(project.folder / WHEEL, "1.2", *targets)
    done = shell(project, re.sub(r"^RUN ", "", recipe("docker"), flags=re.M), "-e")
    assert (done.returncode == 0) == passes and "Checked" in done.stdout, done.stdout


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not on PATH")
@each_release
def test_ctest(project, targets, passes):
    app = project.folder / "my_app"
    library_with(app, *targets) if targets else library(app)
    start = f"""
        cmake_minimum_required(VERSION 3.18)
        project(app NONE)
        add_executable(my_app IMPORTED)
        set_target_properties(my_app PROPERTIES IMPORTED_LOCATION {app})
    """
    write(project.folder / "CMakeLists.txt", start + recipe("ctest"))
    done = shell(project, "cmake -B build . && cd build && ctest --verbose")
    assert (done.returncode == 0) == passes and "Checked" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("path", "has_gpu", "warns"),
    [
        ("plugins/libcuda_80.so", True, True),
        ("plugins/libcuda_90.so", True, False),
        ("plugins/libcuda_80.so", False, False),
    ],
)
def test_an_extension_warns_only_where_it_will_not_load(path, has_gpu, warns):
    project = Project()
    blocks = blocks_of(SOURCE / "docs/guides/python.md")
    (code,) = [block.text for block in blocks if "def warn_if" in block.text]
    write(project.folder / "sample.py", code.replace("plugins/libcuda_80.so", path))
    done = shell(project, "python sample.py", **({} if has_gpu else NO_DRIVER))
    assert done.returncode == 0 and ("UserWarning" in done.stdout) == warns, done.stdout
