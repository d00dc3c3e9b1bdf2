"""The commands or words for the tools that do not run here. take.py runs micromamba and pixi."""

import json

import pytest
from harness import cuprobe, write
from indexes import EVERY_GPU, SINCE_TURING, built, cudnn_files, torch_files, under
from projects import causes
from stand_ins import content_of, distribution, install, site_packages

SITE = "lib/python3.12/site-packages"


def needy():
    module = built("core.so", targets=EVERY_GPU, needs=("libcublas.so.12",))
    return distribution("blas", "1.0", {"blas/core.so": module})


def install_with_conda(prefix, name, version, files):
    for path, item in files.items():
        write(prefix / path, content_of(item))
    record = {"name": name, "version": version, "build": "0", "files": list(files)}
    write(prefix / f"conda-meta/{name}-{version}-0.json", json.dumps(record))


def conda_environment(prefix, command="/opt/conda/bin/conda"):
    write(prefix / "conda-meta/history", f"==> 2026 <==\n# cmd: {command} create -p {prefix}\n")
    write(site_packages(prefix) / "pip/__init__.py")
    return prefix


def pixi_environment(project, name="default"):
    write(project / "pixi.toml", "[workspace]\n")
    return write(project / f".pixi/envs/{name}/conda-meta/pixi", "{}").parents[1]


def install_condas_torch(prefix, version, build):
    files = under(SITE, distribution("torch", version, torch_files(version, build)))
    install_with_conda(prefix, "pytorch", version, files)


def first_cause(prefix, gpu, cwd):
    return causes(prefix, "--gpu", gpu, cwd=cwd)[0]


@pytest.mark.parametrize(
    "made_by, tool",
    [
        ("/opt/conda/bin/conda", "conda"),
        ("/home/me/mambaforge/bin/conda", "conda"),
        ("/opt/conda/bin/mamba", "mamba"),
        ("/usr/bin/micromamba", "micromamba"),
    ],
)
def test_the_tool_that_made_a_conda_environment_changes_it(tmp_path, made_by, tool):
    prefix = conda_environment(tmp_path / "env", made_by)
    module = built("libsolver.so", targets=EVERY_GPU, needs=("libcublas.so.12", "libcudnn.so.9"))
    install_with_conda(prefix, "solver", "1.0", {"lib/libsolver.so": module})
    install_with_conda(prefix, "cuda-version", "12.4", {})
    assert first_cause("env", "V100", tmp_path)["command"] == (
        f"{tool} install -y -p ./env -c conda-forge 'cudnn>=9,<9.11' libcublas cuda-version=12.4"
    )


def test_a_wheel_in_a_conda_environment_is_pips(tmp_path):
    install(conda_environment(tmp_path / "env"), needy())
    command = first_cause("env", "H100", tmp_path)["command"]
    assert command.startswith("env/bin/python -m pip install nvidia-cublas-cu12 && export ")


@pytest.mark.parametrize(
    "build, gpu, driver, more",
    [
        ("cpu", "H100@580", "13.0", ""),
        ("cpu", "H100@550", "12.4", " cuda-version=12"),
        ("cu130", "P100@580", "13.0", " cuda-version=12 'cudnn<9.11'"),
    ],
)
def test_condas_pytorch_gets_a_build_for_the_gpu(tmp_path, build, gpu, driver, more):
    install_condas_torch(conda_environment(tmp_path / "env"), "2.15.0", build)
    assert first_cause("env", gpu, tmp_path)["command"] == (
        f"CONDA_OVERRIDE_CUDA={driver} conda install -y -p ./env -c conda-forge "
        f"'pytorch <=2.15.0 cuda*'{more}"
    )


def test_no_command_where_another_package_holds_pytorch_to_the_cpu(tmp_path):
    install_condas_torch(prefix := conda_environment(tmp_path / "env"), "2.10.0", "cpu")
    install_with_conda(prefix, "pytorch-cpu", "2.10.0", {})
    first = first_cause("env", "H100", tmp_path)
    assert (first["id"], first["command"]) == ("cpu_only_build", None)


def test_condas_cudnn_goes_back_for_an_old_gpu(tmp_path):
    prefix = conda_environment(tmp_path / "env")
    install_with_conda(prefix, "libcudnn", "9.20.0", under("lib", cudnn_files(SINCE_TURING, 12)))
    install_with_conda(prefix, "cuda-version", "12.9", {})
    command = first_cause("env", "V100", tmp_path)["command"]
    assert command.endswith(" 'cudnn>=9,<9.11' cuda-version=12.9")


def test_pip_is_not_set_on_a_package_of_condas(tmp_path):
    prefix = conda_environment(tmp_path / "env")
    files = {"blas/a.so": built("a.so", targets=EVERY_GPU), "blas/b.so": built("b.so")}
    install_with_conda(prefix, "blas", "1.0", under(SITE, distribution("blas", "1.0", files)))
    (prefix / SITE / "blas/b.so").unlink()
    found = causes("env", "--gpu", "H100", cwd=tmp_path)
    assert {(each["id"], each["command"]) for each in found} == {("package_incomplete", None)}


def test_pixi_adds_a_wheel_to_its_manifest(tmp_path):
    prefix = install(pixi_environment(tmp_path / "mine"), needy())
    for cwd, option in [(tmp_path / "mine", ""), (tmp_path, "--manifest-path mine ")]:
        command = first_cause(prefix, "H100", cwd)["command"]
        assert command.startswith(f"pixi add {option}--pypi nvidia-cublas-cu12 && ")


def test_pixi_is_told_that_the_system_has_cuda(tmp_path):
    install_condas_torch(prefix := pixi_environment(tmp_path), "2.10.0", "cpu")
    assert first_cause(prefix, "H100@550", tmp_path)["command"] == (
        "pixi workspace system-requirements add cuda 12 && "
        "CONDA_OVERRIDE_CUDA=12.4 pixi add 'pytorch <=2.10.0 cuda*' cuda-version=12"
    )


def test_pixi_reinstalls_in_the_environment_that_was_checked(tmp_path):
    files = {"blas/a.so": built("a.so", targets=EVERY_GPU), "blas/b.so": built("b.so")}
    prefix = install(pixi_environment(tmp_path, "gpu"), distribution("blas", "1.0", files))
    (prefix / SITE / "blas/b.so").unlink()
    command = first_cause(prefix, "H100", tmp_path)["command"]
    assert command == "pixi reinstall --environment=gpu blas"


def test_a_detached_pixi_environment_names_its_project(tmp_path):
    manifest = write(tmp_path / "mine/pixi.toml")
    write(tmp_path / "env/conda-meta/pixi", json.dumps({"manifest_path": str(manifest)}))
    prefix = install(tmp_path / "env", needy())
    assert "pixi add --manifest-path mine " in first_cause(prefix, "H100", tmp_path)["command"]
    manifest.unlink()
    assert first_cause(prefix, "H100", tmp_path)["command"] is None


VENV = {".venv/pyvenv.cfg": "version = 3.12.0\n"}


@pytest.mark.parametrize(
    "marks, words",
    [
        ({**VENV, "poetry.lock": ""}, "through Poetry"),
        ({**VENV, f".venv/{SITE}/z-1.dist-info/INSTALLER": "Poetry 2.1.3"}, "through Poetry"),
        ({**VENV, "pdm.lock": ""}, "through PDM"),
        ({**VENV, "Pipfile.lock": ""}, "through Pipenv"),
        ({**VENV, "uv.lock": "", "pyproject.toml": "[tool.uv.workspace]"}, "in pyproject.toml"),
        ({".venv/conda-meta/pixi": "{}"}, "in pixi's manifest"),
        (
            {".venv/bin/python3.12": "", ".venv/lib/python3.12/EXTERNALLY-MANAGED": ""},
            "The system manages this Python",
        ),
    ],
)
def test_words_take_the_place_of_a_command_that_would_not_last(tmp_path, marks, words):
    for path, text in marks.items():
        write(tmp_path / path, text)
    torch = distribution("torch", "2.16.0", torch_files("2.16.0", "cu132"))
    install(tmp_path / ".venv", {**torch, "torch-2.16.0.dist-info/INSTALLER": "pip"})
    first = first_cause(".venv", "V100@580", tmp_path)
    assert first["command"] is None
    assert words in first["fix"] and "whl/cu126" in first["fix"]


def test_a_command_in_markdown_can_be_copied(tmp_path):
    venv = install(write(tmp_path / "me@host/pyvenv.cfg").parent, needy())
    page = cuprobe("check", venv, "--gpu", "H100", "--markdown", exit=None).stdout
    assert f"\n    {first_cause(venv, 'H100', None)['command']}\n" in page
