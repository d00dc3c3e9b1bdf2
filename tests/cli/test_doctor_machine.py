"""Faults of the GPU, its kernel module, a container, MIG and WSL, each on a made-up root."""

import pytest
from harness import NO_DRIVER, document, fake_driver, write
from roots import (
    CONTAINER,
    GH200,
    GTX_1050,
    H100,
    K80,
    MIG,
    RTX_4090,
    RTX_5090,
    SERVER,
    WSL,
    cards,
    module,
)


@pytest.fixture
def doctor(tmp_path):
    """The findings by id. `version` and `answers` are the fake driver's."""

    def examine(files, env=None, version=13000, **answers):
        for name, text in files.items():
            write(tmp_path / "root" / name, text)
        driver = fake_driver(tmp_path / "driver", version=version, **answers)
        env = {"HOME": tmp_path, **driver, **(env or {})}
        result = document("doctor", "--root", tmp_path / "root", env=env, exit=None)
        return {
            finding["id"]: " ".join(filter(None, finding.values()))
            for finding in result["findings"]
        }

    return examine


@pytest.mark.parametrize(
    "files, version, id, words",
    [
        (cards(GTX_1050), 13020, "gpu_dropped_by_driver", "R580"),
        ({**cards(K80), **module("550.54.15", False)}, 12040, "gpu_dropped_by_driver", "R470"),
        (cards(GTX_1050), 13000, "no_kernel_module", "proprietary"),
        ({**cards(RTX_5090), **module("570.153.02", False)}, 12080, "open_module_needed", "R570"),
        (
            {**cards(GH200), **module("550.54.15", False)},
            12040,
            "open_module_needed",
            "nvidia-open",
        ),
        ({**cards(RTX_5090), **module("570.153.02", True)}, 12080, "no_devices", ""),
        ({**cards(H100), **module("570.153.02", False)}, 12080, "no_devices", ""),
        ({**cards(GTX_1050), **module("570.86", True)}, 12080, "proprietary_module_needed", ""),
        (cards(RTX_5090), 12040, "gpu_newer_than_driver", "R570 or later"),
    ],
)
def test_a_gpu_that_this_driver_cannot_run(doctor, files, version, id, words):
    findings = doctor(files, version=version, cuInit=100)
    assert list(findings) == [id] and words in findings[id]


def test_without_a_driver_the_advice_names_the_release(doctor):
    assert "R580" in doctor(cards(GTX_1050), NO_DRIVER)["no_kernel_module"]


def test_a_dropped_gpu_beside_one_that_works_is_a_warning(doctor):
    findings = doctor({**cards(RTX_4090, GTX_1050), **module("595.45", open=True)})
    assert list(findings) == ["gpu_dropped_by_driver"]
    assert " warning " in findings["gpu_dropped_by_driver"]


@pytest.mark.parametrize(
    "files, denied, code, id",
    [
        (CONTAINER, "/dev/nvidia", 100, "container_lost_gpu"),
        (CONTAINER, "/dev/nvidia", 999, "container_lost_gpu"),
        ({}, "/dev/nvidia", 100, "device_node_blocked"),
        (CONTAINER, "/dev/nvidia1", 100, "no_devices"),
    ],
)
def test_nodes_that_a_cgroup_denies(doctor, cgroup, files, denied, code, id):
    assert list(doctor({**SERVER, **files}, {**cgroup, "DENIED": denied}, cuInit=code)) == [id]


@pytest.mark.parametrize(
    "card, entry, id, words",
    [
        (H100, "empty", "mig_without_instance", "probably"),
        (H100, "gi1/access", "mig_without_instance", "-cci"),
        (H100, "gi1/ci0/access", "no_devices", ""),
        (RTX_4090, "empty", "no_devices", ""),  # The folder is there for every GPU.
    ],
)
def test_mig_without_an_instance(doctor, card, entry, id, words):
    findings = doctor({**SERVER, **cards(card), f"{MIG}/{entry}": ""}, cuInit=100)
    assert list(findings) == [id] and words in findings[id]


@pytest.mark.parametrize("version, words", [(12040, "Before R570"), (13000, "probably")])
def test_several_mig_instances_are_no_bad_entry(doctor, version, words):
    findings = doctor(SERVER, {"CUDA_VISIBLE_DEVICES": "MIG-0a4b,MIG-77f1"}, version=version)
    assert list(findings) == ["mig_instances_unused"] and words in findings["mig_instances_unused"]


@pytest.mark.parametrize(
    "files, code, id",
    [
        ({**WSL, **CONTAINER}, 500, "wsl_container_outdated"),
        (WSL, 500, "init_failed"),
        ({**WSL, **CONTAINER}, 100, "no_devices"),
        ({"proc/sys/kernel/osrelease": "microsoft", **CONTAINER}, 100, "container_without_gpu"),
    ],
)
def test_wsl(doctor, files, code, id):
    assert list(doctor(files, cuInit=code)) == [id]


def test_on_wsl_a_mask_is_not_blamed_on_the_driver(doctor):
    findings = doctor(WSL, {"CUDA_VISIBLE_DEVICES": ""}, masked=100)
    assert list(findings) == ["visible_devices_hides_all"]


@pytest.mark.parametrize(
    "folders, ids", [("stubs:driver", ["libcuda_stub_unversioned"]), ("driver:stubs", [])]
)
def test_a_stub_under_the_unversioned_name(doctor, tmp_path, folders, ids):
    fake_driver(tmp_path / "stubs", stub=True)
    (tmp_path / "stubs/libcuda.so.1").rename(tmp_path / "stubs/libcuda.so")
    (tmp_path / "driver").mkdir()
    (tmp_path / "driver/libcuda.so").symlink_to("libcuda.so.1")
    path = ":".join(str(tmp_path / folder) for folder in folders.split(":"))
    assert list(doctor(SERVER, {"LD_LIBRARY_PATH": path})) == ids


@pytest.mark.parametrize(
    "code, id",
    [
        (102, "vgpu_not_licensed"),
        (227, "loader_too_old"),
        (806, "mps_call_failed"),
        (807, "mps_not_ready"),
        (808, "mps_full"),
        (809, "mps_full"),
        (919, "fabric_not_ready"),
    ],
)
def test_an_error_code_is_explained(doctor, code, id):
    assert f"error {code} (CUDA_ERROR_" in doctor(SERVER, cuInit=code)[id]


@pytest.mark.parametrize(
    "files, words",
    [
        ({}, "nvidia-ctk runtime configure"),
        ({"etc/cdi/nvidia.yaml": ""}, "--device nvidia.com/gpu=all"),
        ({"usr/bin/nvidia-container-runtime-hook": ""}, None),
        ({"etc/docker/daemon.json": '{"runtimes": {"nvidia": {}}}'}, None),
        (CONTAINER, None),
    ],
)
def test_a_docker_host_without_gpu_support(doctor, files, words):
    findings = doctor({**SERVER, "usr/bin/dockerd": "", **files})
    assert list(findings) == (["docker_without_gpu"] if words else [])
    assert not words or words in findings["docker_without_gpu"]


@pytest.mark.parametrize(
    "kernel, is_first", [("4.4.0-19041-Microsoft", True), ("6.6.87-microsoft-standard-WSL2", False)]
)
def test_wsl_1(doctor, kernel, is_first):
    findings = doctor({"proc/sys/kernel/osrelease": kernel + "\n"}, NO_DRIVER)
    assert (list(findings) == ["wsl_1"]) == is_first and findings
