"""What the container runtime does with an image, and forward compatibility."""

import pytest
from harness import PROGRAMS, document
from stand_ins import Symlink, image, library

NATIVE = {"app/main": PROGRAMS / "native"}  # For an H100, with CUDA 13.0.
# The images hold a program without its runtime.
OWN_CODE = ["--exclude", "libcudart*"]
REQUIRE = (
    "NVIDIA_REQUIRE_CUDA=cuda>=13.1 brand=tesla,driver>=535,driver<536 "
    "brand=nvidia,driver>=570,driver<571"
)


def severities(path, gpu, driver=None):
    arguments = [*OWN_CODE, "--gpu", gpu, *(["--driver", driver] if driver else [])]
    found = document("check", path, *arguments, exit=None)["findings"]
    return {each["id"]: each["severity"] for each in found}


@pytest.mark.parametrize(
    "gpu, driver, starts",
    [
        ("H100", None, True),
        ("H100", "590", True),
        ("H100", "580", False),
        ("H100", "570", True),
        ("T4", "535", True),
        ("RTX 4090", "570", False),
        ("sm_89", "570", True),
    ],
)
def test_one_clause_of_the_requirement_must_hold(tmp_path, gpu, driver, starts):
    saved = image(tmp_path / "a.tar", {"etc/motd": "hello"}, [REQUIRE])
    assert severities(saved, gpu, driver) == (
        {} if starts else {"image_needs_newer_driver": "error"}
    )


@pytest.mark.parametrize(
    "env, starts",
    [
        ([REQUIRE, "NVIDIA_DISABLE_REQUIRE=true"], True),
        ([REQUIRE, "NVIDIA_DISABLE_REQUIRE=0"], False),
        (["NVIDIA_REQUIRE_CUDA="], True),
        (["NVIDIA_REQUIRE_CUDA=cuda>=soon"], True),
        (["NVIDIA_REQUIRE_DRIVER=driver>=580.65"], True),
        (["NVIDIA_REQUIRE_ARCH=arch>=10.0"], False),
    ],
)
def test_other_ways_to_write_it(tmp_path, env, starts):
    saved = image(tmp_path / "a.tar", {"etc/motd": "hello"}, env)
    document("check", saved, "--gpu", "H100", "--driver", "580", exit=3 if starts else 1)


def test_an_assumed_driver_is_not_held_to_the_requirement_and_a_note_says_so(tmp_path):
    path = image(tmp_path / "image.tar", NATIVE, env=[REQUIRE])
    assert "only where cuda>=13.1 or another" in str(
        document("check", path, "--gpu", "H100", *OWN_CODE)
    )


def test_an_images_compat_library_takes_the_drivers_place(tmp_path):
    note = r'const char note[] = "{\"CUDA version\":\"13.2\",\"driver\":[535,570,595]}";'
    libcuda = library(tmp_path / "libcuda.so.595.45.04", soname="libcuda.so.1", source=note)
    files = {**NATIVE, f"usr/local/cuda-13.2/compat/{libcuda.name}": libcuda}

    def verdict(driver):
        saved = image(tmp_path / "a.tar", files)
        report = document("check", saved, "--gpu", "H100", "--driver", driver, exit=None)
        return report["results"][0]["verdict"]

    assert verdict("570") == "fails"
    files["usr/local/cuda"] = Symlink("cuda-13.2")
    assert (verdict("570"), verdict("550")) == ("native", "fails")
    assert severities(tmp_path / "a.tar", "H100", "570")["image_uses_compat"] == "note"
    assert severities(tmp_path / "a.tar", "RTX 4090", "570")["image_uses_compat"] == "warning"


@pytest.mark.parametrize("folder", ["usr/local/cuda/compat/lib.real", "opt/compat"])
def test_other_places_for_the_compat_library(tmp_path, folder):
    note = r'const char note[] = "{\"driver\":[535,570]}";'
    libcuda = library(tmp_path / "libcuda.so.580.65.06", soname="libcuda.so.1", source=note)
    files = {**NATIVE, f"{folder}/{libcuda.name}": libcuda}
    saved = image(tmp_path / "a.tar", files, ["LD_LIBRARY_PATH=/opt/compat"])
    document("check", saved, "--gpu", "H100@570", *OWN_CODE, exit=0)
    assert severities(saved, "RTX PRO 6000 Server Edition", "570")["image_uses_compat"] == "note"
    assert ("image_uses_compat" in severities(saved, "H100", "590")) == (folder == "opt/compat")


def test_an_image_without_a_requirement_is_held_to_its_cuda(tmp_path):
    saved = image(tmp_path / "a.tar", {"etc/motd": "hello"}, ["CUDA_VERSION=13.0.1"])
    assert severities(saved, "H100", "570") == {"image_needs_newer_driver": "warning"}
    assert severities(saved, "H100", "580") == {}


def test_forward_compatibility_is_offered_on_data_centre_gpus_only():
    def fix(gpu):
        path = PROGRAMS / "default_13"
        return str(
            document("check", path, "--gpu", gpu, "--driver", "570", exit=1)["results"][0]["fix"]
        )

    assert all("cuda-compat-13-0" in fix(gpu) for gpu in ["H100", "sm_90", "T4", "L4"])
    assert not any("compat" in fix(gpu) for gpu in ["RTX 4090", "sm_89"])


def test_an_image_for_another_processor_than_the_gpus_host(tmp_path):
    saved = image(tmp_path / "a.tar", {"etc/motd": "hello"}, architecture="amd64")
    for gpu in ["GH200", "GB10", "AGX Orin", "IGX Thor", "Jetson T3000"]:
        assert severities(saved, gpu) == {"image_for_other_processor": "error"}
    assert severities(saved, "H100") == {}
    saved = image(saved, {"etc/motd": "hello"}, architecture="arm64")
    assert severities(saved, "GH200") == severities(saved, "H100") == {}


def test_other_code_for_another_processor_gets_a_note():
    notes = document("check", PROGRAMS / "native", "--gpu", "GH200")["notes"]
    assert any("another processor" in note for note in notes)
