"""Each case is a made-up root and a fake driver."""

import os
import shutil

import pytest
from harness import (
    CLI,
    NO_DRIVER,
    PLUGIN,
    PROGRAMS,
    cuprobe,
    document,
    fake_driver,
    must,
    run,
    timeout_for,
    write,
)
from roots import needs_no_driver

CARD = {
    "sys/bus/pci/devices/0000:00:06.0/vendor": "0x10de\n",
    "sys/bus/pci/devices/0000:00:06.0/class": "0x030200\n",
}
MODULE = {**CARD, "sys/module/nvidia/version": "580.178.04\n", "proc/driver/nvidia/gpus/0/x": ""}
HEALTHY = {**MODULE, "dev/nvidiactl": "", "dev/nvidia-uvm": "", "dev/nvidia0": ""}


@pytest.fixture
def doctor(tmp_path):
    def examine(env, *arguments, files=HEALTHY, exit=1):
        for name, text in files.items():
            write(tmp_path / "root" / name, text)
        arguments = [*arguments, "--root", tmp_path / "root"]
        result = document("doctor", *arguments, env={"HOME": tmp_path, **env}, exit=exit)
        return {
            finding["id"]: " ".join(filter(None, finding.values()))
            for finding in result["findings"]
        }

    return examine


def test_a_healthy_machine_gets_a_few_lines(doctor, tmp_path):
    env = fake_driver(tmp_path)
    assert doctor(env, exit=0) == {}
    assert len(cuprobe("doctor", "--root", tmp_path / "root", env=env).stdout.splitlines()) <= 5


@pytest.mark.parametrize(
    "files, id",
    [
        ({"sys/bus/pci/devices/0000:00:01.0/vendor": "0x8086\n"}, "no_hardware"),
        (CARD, "no_kernel_module"),
        (HEALTHY, "module_without_libcuda"),
        ({**MODULE, ".dockerenv": ""}, "container_without_gpu"),
        ({"etc/hostname": ""}, "no_libcuda"),
    ],
)
def test_why_there_is_no_driver(doctor, files, id):
    assert list(doctor(NO_DRIVER, files=files)) == [id]


@pytest.mark.parametrize(
    "answer, id",
    [
        (100, "no_devices"),
        (802, "fabric_not_ready"),
        (803, "driver_mismatch"),
        (804, "compat_unsupported_gpu"),
        (805, "mps_unreachable"),
        (999, "driver_unknown_error"),
        (2, "init_failed"),
        ("hang", "driver_hang"),
        ("crash", "driver_crash"),
    ],
)
def test_why_the_driver_does_not_start(doctor, tmp_path, answer, id):
    assert list(doctor(fake_driver(tmp_path, cuInit=answer), *timeout_for(answer))) == [id]


def test_a_missing_node(doctor, tmp_path):
    files = {name: text for name, text in HEALTHY.items() if "uvm" not in name}
    findings = doctor(fake_driver(tmp_path, cuInit=999), files=files)
    assert "/dev/nvidia-uvm" in findings["device_node_missing"]


def test_a_forbidden_node(tmp_path):
    for name, text in HEALTHY.items():
        write(tmp_path / "root" / name, text)
    (tmp_path / "root/dev/nvidia0").chmod(0)
    # Root opens any file, until it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if run(*as_user, "test", "-w", tmp_path / "root/dev/nvidia0").returncode == 0:
        pytest.skip("this user can open any file")
    env = fake_driver(tmp_path, cuInit=100)
    output = run(*as_user, CLI, "doctor", "--root", tmp_path / "root", env=env).stdout
    assert "device_node_forbidden" in output and "/dev/nvidia0" in output


def test_a_stub_that_shadows_the_driver(doctor, tmp_path):
    fake_driver(tmp_path / "stubs", stub=True)
    fake_driver(tmp_path / "real")
    findings = doctor({"LD_LIBRARY_PATH": f"{tmp_path}/stubs:{tmp_path}/real"})
    assert list(findings) == ["libcuda_stub", "libcuda_shadowed"]
    assert f"Take {tmp_path}/stubs out of LD_LIBRARY_PATH" in findings["libcuda_stub"]
    assert f"{tmp_path}/real/libcuda.so.1" in findings["libcuda_shadowed"]


@pytest.mark.parametrize(
    "content, id",
    [
        (lambda elf: b"", "libcuda_empty"),
        (lambda elf: elf[:18] + b"\x15\0" + elf[20:], "libcuda_wrong_architecture"),
        (lambda elf: elf, "libcuda_unloadable"),
    ],
)
def test_a_libcuda_that_cannot_be_loaded(doctor, tmp_path, content, id):
    file = write(tmp_path / "libcuda.so.1", content(PLUGIN.read_bytes()))
    assert str(file) in doctor({"CUPROBE_LIBCUDA": file})[id]


@pytest.mark.parametrize(
    "file, branches, ids",
    [
        ("compat/libcuda.so.590.44", "535, 550", ["compat_mismatch"]),
        ("compat/libcuda.so.570.26", "535, 550", ["compat_mismatch"]),
        ("compat/libcuda.so.580.95.05", "570, 580", ["compat_mismatch"]),
        ("compat/libcuda.so.590.44", "580", ["compat_in_use"]),
        ("lib/libcuda.so.590.44", "580", ["compat_in_use"]),
        ("lib/libcuda.so.580.178.04", "570, 580", []),  # An ordinary driver has the note too.
    ],
)
def test_a_compat_library_against_the_kernel_module(doctor, tmp_path, file, branches, ids):
    file = tmp_path / file
    env, link = fake_driver(file.parent), file.with_name("libcuda.so.1")
    note = write(tmp_path / "note", f'{{"Driver": [{branches}]}}')
    must("objcopy", f"--add-section=.note.cuda.fwd_compatibility={note}", link, file)
    link.unlink()
    link.symlink_to(file)
    assert list(doctor(env, exit=0)) == ids


def test_a_linux_driver_on_wsl(doctor, tmp_path):
    assert "wsl_driver_shadowed" in doctor(fake_driver(tmp_path, cuInit=100), files={"dev/dxg": ""})


@needs_no_driver
def test_a_missing_jit_compiler(doctor, tmp_path):
    env = fake_driver(tmp_path)
    (tmp_path / "libnvidia-ptxjitcompiler.so.1").unlink()
    assert list(doctor(env, exit=0)) == ["jit_compiler_missing"]


@pytest.mark.parametrize(
    "mask, words",
    [("", "empty"), ("-1", "'-1'"), ("3,0", "'3'"), ("all", "'all'"), ('"0"', "quotes")],
)
def test_a_mask_that_hides_everything(doctor, tmp_path, mask, words):
    findings = doctor({**fake_driver(tmp_path, masked=100), "CUDA_VISIBLE_DEVICES": mask})
    assert list(findings) == ["visible_devices_hides_all"]
    assert words in findings["visible_devices_hides_all"]


@pytest.mark.parametrize(
    "name, value, answer, id",
    [
        ("CUDA_VISIBLE_DEVICES", "0,0", 101, "visible_devices_repeats"),
        ("CUDA_VISIBLE_DEVICES", "0,5", 0, "visible_devices_cut_short"),
        ("CUDA_DEVICE_ORDER", "pci_bus_id", 101, "device_order_invalid"),
        ("CUDA_FORCE_PTX_JIT", "1", 0, "jit_forced"),
        ("CUDA_DISABLE_PTX_JIT", "1", 0, "jit_disabled"),
        ("CUDA_CACHE_DISABLE", "1", 0, "jit_cache_disabled"),
        ("CUDA_CACHE_PATH", "/dev/null/cache", 0, "jit_cache_not_writable"),
    ],
)
def test_variables(doctor, tmp_path, name, value, answer, id):
    env = {**fake_driver(tmp_path, cuInit=answer), name: value}
    assert list(doctor(env, exit=1 if answer else 0)) == [id]


def test_prohibited_compute_mode(doctor, tmp_path):
    prohibited = {"attributes": {"20": 2}}
    assert list(doctor(fake_driver(tmp_path, [prohibited]))) == ["compute_prohibited"]
    assert list(doctor(fake_driver(tmp_path, [prohibited, {}]), exit=0)) == ["compute_prohibited"]


def test_a_program_is_checked_against_these_gpus(doctor, tmp_path):
    env = fake_driver(tmp_path)
    for name in ["libcudart.so.12", "libcudart.so.13"]:
        must("c++", "-shared", "-xc++", "/dev/null", "-o", tmp_path / name)
    assert doctor(env, PROGRAMS / "native", exit=0) == {}
    assert list(doctor(env, PROGRAMS / "default_12", exit=0)) == ["program_needs_jit"]
    assert "code=sm_90" in doctor(env, PROGRAMS / "cubin_too_old", exit=None)["program_fails"]
    doctor(env, tmp_path / "missing", exit=2)


def test_a_stub_on_a_programs_rpath(doctor, tmp_path):
    fake_driver(tmp_path / "stubs", stub=True)
    gone = shutil.copy(PLUGIN, tmp_path / "stubs/libgone.so")
    must(
        "c++",
        "-shared",
        "-xc++",
        "/dev/null",
        "-o",
        tmp_path / "app",
        "-Wl,--no-as-needed",
        f"-L{tmp_path}/stubs",
        "-lgone",
        f"-Wl,--disable-new-dtags,-rpath,{tmp_path}/stubs",
    )
    os.remove(gone)
    findings = doctor(fake_driver(tmp_path / "real"), tmp_path / "app", exit=None)
    assert set(findings) == {"program_loads_stub", "program_library_missing"}


@pytest.mark.parametrize("output", [[], ["--json"]])
def test_uuids_can_be_hidden(tmp_path, output):
    env = {**fake_driver(tmp_path), "CUDA_VISIBLE_DEVICES": "GPU-0a4b0069,GPU-0a4b0069-1"}
    assert "0a4b0069" in cuprobe("doctor", *output, "--verbose", env=env).stdout
    assert "0a4b0069" not in cuprobe("doctor", "--hide-uuids", *output, env=env).stdout
