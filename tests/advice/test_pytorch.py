"""The real pip and uv take the advice on PyTorch, and the check then passes."""

import shutil

import pytest
from indexes import publish_torch
from projects import TOOLS

every_tool = pytest.mark.parametrize("tool", TOOLS)


@every_tool
def test_a_dropped_gpu_gets_the_last_release_for_cuda_12(project, tool):
    mine = project(tool).add("torch torchvision torchaudio")
    mine.mend("package_fails", "V100@580")
    assert mine.versions("torch", "torchvision") == "2.14.1+cu126 0.29.1+cu126"


@pytest.mark.parametrize(
    "installed, gpus, expected",
    [
        ("2.9.1", "GTX 1080@580", "2.9.1+cu126"),
        ("2.11.0", "H100@550", "2.11.0+cu126"),
        ("2.16.0", "RTX 5090@570", "2.11.0+cu128"),
        ("2.16.0", "V100@580,B200@580", "2.10.0+cu128"),
        ("2.7.1", "RTX 5090@580", "2.7.1+cu128"),
        ("2.6.0", "RTX 5090@580", "2.15.0+cu130"),
    ],
)
def test_the_release_stays_where_the_index_has_it(project, installed, gpus, expected):
    mine = project("uv pip").add(f"torch=={installed} torchvision")
    mine.mend("package_fails", gpus)
    assert mine.versions("torch") == expected


@every_tool
def test_a_build_for_the_cpu_is_replaced(project, tool):
    mine = project(tool).add("torch==2.9.1 torchvision", index="cpu")
    mine.mend("cpu_only_build", "H100@580")
    assert mine.versions("torch", "torchvision") == "2.9.1+cu130 0.24.1+cu130"


@pytest.mark.parametrize("gpus", ["GTX 1080@580,RTX 5090@580", "RTX 5090@550", "GB10@570"])
def test_no_command_where_no_index_serves(project, gpus):
    first = project("uv pip").add("torch").causes(gpus)[0]
    assert (first["id"], first["command"]) == ("package_fails", None)


@every_tool
def test_another_packages_bound_holds_and_torchaudio_follows(project, tool):
    mine = project(tool).add("bounded torch==2.6.0 torchaudio==2.6.0")
    mine.mend("package_fails", "RTX 5090@580")
    assert mine.versions("torch", "torchaudio") == "2.8.0+cu128 2.8.0+cu128"


@pytest.mark.parametrize("package", ["compatible", "conditional"])
def test_a_requirement_is_handed_over_as_it_stands(project, package):
    mine = project("uv pip").add(package)
    mine.mend("package_fails", "P100@580")
    assert mine.versions("torch") == "2.8.0+cu126"


def test_bounds_on_a_companion_and_its_dependency_hold(project):
    mine = project("pip").add("torch==2.6.0 old-vision old-numpy")
    mine.mend("package_fails", "RTX 5090@580")
    assert mine.versions("torch", "numpy") == "2.10.0+cu130 1.26.4"


def test_no_command_goes_past_a_bound(project):
    first = project("uv pip").add("newest-only").causes("V100@580")[0]
    assert (first["id"], first["command"]) == ("package_fails", None)


def test_a_packaged_projects_own_bound_is_rewritten(project):
    mine = project("uv project", "--package").add("torch")
    assert mine.versions("mine") == "0.1.0"
    mine.mend("package_fails", "V100@580")
    assert mine.versions("torch") == "2.14.1+cu126"


def test_a_uv_project_is_mended_from_another_folder(project):
    mine = project("uv project").add("torch")
    mine.folder, home = mine.folder.parent, mine.folder
    (mine.folder / ".venv").symlink_to(home / ".venv")
    mine.type(mine.causes("V100@580")[0]["command"])
    mine.type(f"uv sync --project {home}")
    assert mine.causes("V100@580") == []


def test_the_cuda_of_an_add_on_is_kept(project):
    mine = project("uv pip").add("torch==2.9.1", index="cu126")
    mine.add("for-cuda-12").mend("package_fails", "RTX 5090@580")
    assert mine.versions("torch") == "2.9.1+cu128"


@every_tool
def test_there_and_back_again_leaves_a_sound_cudnn(project, tool):
    mine = project(tool).add("torch==2.14.1")
    mine.mend("package_fails", "V100@580")
    mine.mend("package_fails", "B200@580")
    mine.mend("package_fails", "V100@580")
    assert mine.versions("torch") == "2.14.1+cu126"


@every_tool
def test_another_cudas_cudnn_is_taken_from_under_torch(project, tool):
    mine = project(tool).add("torch==2.14.1", index="cu126").add("nvidia-cudnn-cu13")
    mine.mend("package_fails", "V100@580")
    assert mine.versions("torch", "nvidia-cudnn-cu13") == "2.14.1+cu126 -"


@pytest.mark.parametrize(
    "installed, finding, gpu, expected",
    [
        ("torch", "package_fails", "V100@580", "2.14.1+cu126"),
        ("torch", "package_fails", "RTX 5090@570", "2.11.0+cu128"),
        ("torch", "cpu_only_build", "H100@580", "2.17.0+cu132"),
        ("torch==2.16.0", "cpu_only_build", "H100@580", "2.16.0+cu132"),
    ],
)
def test_a_newer_pytorch_appears(project, indexes, tmp_path, installed, finding, gpu, expected):
    later = shutil.copytree(indexes, tmp_path / "later")
    publish_torch(later, "2.17.0", "0.30.0", "cu134", "cpu cu132")
    mine = project("uv pip", indexes=later).add(
        installed, index="cpu" if finding == "cpu_only_build" else ""
    )
    mine.mend(finding, gpu)
    assert mine.versions("torch") == expected


@pytest.mark.parametrize("tool", ["pip", "uv pip"])
def test_an_old_add_on_is_upgraded_and_torch_stays(project, tool):
    mine = project(tool).add("torch==2.9.1", index="cu126")
    mine.add("--no-deps attention==1.0").mend("built_for_other_framework", "H100@580")
    assert mine.versions("torch", "attention") == "2.9.1+cu126 2.0"


def test_torch_is_upgraded_for_a_newer_add_on(project):
    mine = project("uv pip").add("torch==2.9.1").add("--no-deps attention==3.0")
    mine.mend("built_for_other_framework", "H100@580")
    assert mine.versions("torch", "attention") == "2.10.0+cu126 3.0"


@pytest.mark.parametrize("tool", ["pip", "uv pip"])
def test_a_companion_for_another_cuda_comes_from_torchs_index(project, tool):
    mine = project(tool).add("torch==2.14.1 numpy", index="cu126")
    mine.add("torchvision==0.29.1").mend("built_for_other_framework", "H100@580")
    assert mine.versions("torch", "torchvision") == "2.14.1+cu126 0.29.1+cu126"


def test_a_companion_from_an_index_gives_way_to_pypis(project):
    mine = project("uv pip").add("torch==2.11.0 numpy").add("torchvision==0.26.0", index="cu126")
    mine.mend("built_for_other_framework", "H100@580")
    assert mine.versions("torch", "torchvision") == "2.11.0 0.26.0"
