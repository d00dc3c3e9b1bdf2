"""Projects whose installers see only the stand-in indexes."""

import os
import shutil
import sys

import pytest

pytest.register_assert_rewrite("projects")

from harness import fake_driver, run  # noqa: E402
from indexes import publish_everything  # noqa: E402
from projects import Project, make_venv  # noqa: E402


@pytest.fixture(autouse=True)
def no_search_path(monkeypatch):
    for name in ["LD_LIBRARY_PATH", "LD_PRELOAD", "TRITON_PTXAS_PATH"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def indexes(tmp_path_factory):
    return publish_everything(tmp_path_factory.mktemp("indexes"))


@pytest.fixture(scope="session")
def pip_package(tmp_path_factory):
    """One copy for every environment, since ensurepip takes seconds."""
    if run(sys.executable, "-m", "ensurepip", "--version").returncode != 0:
        pytest.skip("this Python has no ensurepip")
    return make_venv(tmp_path_factory.mktemp("pip")) / "pip"


def variables_for(indexes, scratch):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PIP_", "UV_", "PYTHON"))}
    pypi = (indexes / "pypi").as_uri()
    return {
        **env,
        "CUPROBE_LIBCUDA": fake_driver(scratch / "driver")["LD_LIBRARY_PATH"] + "/libcuda.so.1",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_INDEX_URL": pypi,
        "PIP_NO_CACHE_DIR": "1",
        "UV_CACHE_DIR": str(scratch / "cache"),
        "UV_DEFAULT_INDEX": pypi,
        "UV_OFFLINE": "1",
        "XDG_CONFIG_DIRS": str(scratch),
        "XDG_CONFIG_HOME": str(scratch),
    }


@pytest.fixture
def project(request, tmp_path, indexes):
    """Makes an empty project for one of projects.TOOLS."""
    if sys.version_info < (3, 11):
        pytest.skip("the latest PyTorch needs Python 3.11")

    def make(tool, layout="--bare", indexes=indexes):
        made = Project(tmp_path / "mine", tool, indexes, variables_for(indexes, tmp_path))
        made.folder.mkdir()
        if tool == "pip":
            site = make_venv(made.folder / ".venv", "--without-pip")
            pip = request.getfixturevalue("pip_package")
            shutil.copytree(pip, site / "pip", copy_function=os.link)
            return made
        tools = os.environ.get("CUPROBE_PYTHON_TOOLS")
        if not tools or not shutil.which("uv", path=tools):
            pytest.skip("CUPROBE_PYTHON_TOOLS names no folder with uv")
        made.env["PATH"] = f"{tools}:{made.env['PATH']}"
        if tool == "uv project":
            made.type(f"uv init {layout} --vcs none --no-pin-python --python {sys.executable}")
        made.type(f"uv venv --python {sys.executable}")
        return made

    return make
