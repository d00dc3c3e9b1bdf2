"""No advice names a driver, a flag or a package that the user's platform lacks."""

import re

import pytest
from harness import FIXTURES, PROGRAMS, cuprobe, write
from indexes import SINCE_TURING, built
from projects import causes
from stand_ins import content_of, distribution, install

WINDOWS_DLL = FIXTURES / "hosts/msvc.dll"


def text_of(*arguments):
    return cuprobe("check", *arguments, "--verbose", exit=1).stdout


@pytest.mark.parametrize("gpu", ["GTX 980", "P100", "V100", "P100,B200"])
def test_a_flag_that_nvcc_13_lacks_comes_with_its_toolkit(gpu):
    fix = causes(PROGRAMS / "default_13", "--gpu", gpu)[0]["fix"]
    assert re.search(r"with CUDA \S+ to 12\.x.*-gencode arch=compute_[567]", fix)


def test_a_stale_object_is_to_be_built_again():
    text = text_of(PROGRAMS / "one_unit_stale", "--gpu", "H100")
    assert "code=sm_90" in text and "--allow-partial" not in text


@pytest.mark.parametrize("jetpack", ["JetPack 5.1", "JetPack 6.1"])
def test_a_jetson_is_told_of_jetpack(tmp_path, jetpack):
    module = built("core.so", targets=(*SINCE_TURING, 87), cuda=13)
    venv = install(write(tmp_path / "pyvenv.cfg").parent, distribution("a", "1", {"a.so": module}))
    for path in [venv, PROGRAMS / "default_13"]:
        text = text_of(path, "--gpu", "Jetson Orin Nano", "--driver", jetpack)
        assert "a JetPack with CUDA 13" in text
        assert not re.search(r"\bR5\d\d\b|driver 5\d\d|cuda-compat", text)


def windows_environment(folder, files):
    write(folder / "pyvenv.cfg", "version = 3.12.0\n")
    for path, item in files.items():
        write(folder / "Lib/site-packages" / path, content_of(item))
    return folder


def test_cuda_compat_is_for_linux_alone(tmp_path):
    venv = windows_environment(tmp_path, distribution("a", "1", {"a/core.dll": WINDOWS_DLL}))
    for path in [venv, WINDOWS_DLL]:
        text = text_of(path, "--gpu", "H100@550")
        assert "580" in text and "cuda-compat" not in text
    assert "cuda-compat" in text_of(PROGRAMS / "native", "--gpu", "H100@550")


def test_pytorch_is_switched_by_one_command_on_windows(tmp_path):
    files = {"torch/version.py": "cuda = '13.0'", "torch/lib/torch_cuda.dll": WINDOWS_DLL}
    windows_environment(tmp_path / "venv", distribution("torch", "2.14.1", files))
    assert causes("venv", "--gpu", "GTX 1080@580", cwd=tmp_path)[0]["command"] == (
        'venv/Scripts/python.exe -m pip install --force-reinstall "torch<=2.14.1" '
        "--index-url https://download.pytorch.org/whl/cu126"
    )
