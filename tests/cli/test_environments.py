"""Faults that no single file shows: libraries, distributions and run-time compilers."""

import os
import shutil

import pytest
import shapes
from harness import PROGRAMS, cuprobe, document, fake_driver, findings, only, write
from stand_ins import (
    Symlink,
    banner,
    distribution,
    image,
    install,
    library,
    program,
    rpath,
    runpath,
    site_packages,
    wheel,
)

H100 = ["--gpu", "H100"]
LOADS_BY_PATH = ["cuda-pathfinder"]
pytestmark = pytest.mark.usefixtures("no_search_path")


def runtime(lib, major):
    cudart = lib(f"libcudart.so.{major}", defines=["cudaFree"])
    name = f"nvidia-cuda-runtime-cu{major}"
    return cudart, distribution(name, f"{major}.0", {f"nvidia/cu{major}/{cudart.name}": cudart})


def extension(lib, provider, *calls, name="ext/ops.so", flags=(), requires=()):
    built = lib("ops.so", *flags, calls=calls, needs=[provider], device_code=True)
    return distribution("ext", "1.0", {name: built}, [*LOADS_BY_PATH, *requires])


def test_a_library_of_another_major_version_does_not_count(lib, venv, here):
    install(venv, runtime(lib, 11)[1], extension(lib, runtime(lib, 10)[0], "cudaFree"))
    text = only(findings("check", venv, *H100, exit=3), "library_missing", "warning")
    assert "ext 1.0 needs libcudart.so.10" in text and "only libcudart.so.11" in text
    assert "the CUDA runtime for CUDA 10" in text and "pip" not in text
    only(findings("check", venv, env=here(), exit=1), "library_missing", "error")
    assert findings("check", venv, env=here(runtime(lib, 10)[0].parent), exit=0) == []
    assert findings("doctor", venv, env=here()) == findings("check", venv, env=here())


def test_a_library_anywhere_in_the_same_environment_counts(lib, venv, tmp_path):
    cudart, package = runtime(lib, 10)
    user = extension(lib, cudart, "cudaFree")
    install(venv, package, user)
    assert findings("check", venv, *H100, exit=0) == []
    assert findings("check", site_packages(venv) / "ext", *H100, exit=0) == []
    other = install(tmp_path / "other", user)
    assert str(other) in only(findings("check", venv, other, *H100), "library_missing", "warning")
    (site_packages(venv) / "nvidia/cu10/libcudart.so.10").unlink()
    only(findings("check", venv, *H100), "library_missing", "warning")


@pytest.mark.parametrize(
    "soname, command",
    [
        ("libcudart.so.12", "pip install nvidia-cuda-runtime-cu12"),
        ("libcusparse.so.11", "pip install nvidia-cusparse-cu11"),
        ("libcusolver.so.12", "pip install 'nvidia-cusolver==12.*'"),
        ("libcutensor.so.1", "pip install 'cutensor-cu12==1.*'"),
    ],
)
def test_the_fix_installs_the_soname_that_is_needed(lib, venv, soname, command):
    install(venv, extension(lib, lib(soname, defines=["f"]), "f"))
    assert command in only(findings("check", venv, *H100), "library_missing", "warning")


def test_a_file_that_no_record_lists_needs_its_libraries_too(lib, tmp_path, here):
    ops = lib("ops.so", calls=["cudaFree"], needs=[runtime(lib, 14)[0]])
    venv = install(tmp_path / "stubs/venv", {"ext/ops.so": ops})
    only(findings("check", venv, env=here(), exit=1), "library_missing", "error")


def test_what_a_path_file_adds_may_hold_a_library(lib, tmp_path, here):
    cudart, wheel_of_cudart = runtime(lib, 10)
    base = site_packages(install(tmp_path / "base", wheel_of_cudart))
    venv = install(tmp_path / "venv", extension(lib, cudart, "cudaFree"))
    only(findings("check", venv, env=here(), exit=1), "library_missing", "error")
    install(venv, {"base.pth": f"import os\n{base}\n"})
    assert findings("check", venv, env=here(), exit=0) == []


def test_an_alternative_without_code_for_the_gpu_does_not_count(lib, venv):
    cudart, installed = runtime(lib, 13)
    fits = lib("a.so", calls=["cudaFree"], needs=[runtime(lib, 12)[0]], device_code=True)
    unfit = shapes.library("sm_100", needs=(cudart.name,))
    install(
        venv,
        installed,
        distribution("k", "1", {"k_cuda128.so": fits, "k_cuda130.so": unfit}, LOADS_BY_PATH),
    )
    assert "libcudart.so.12" in only(findings("check", venv, *H100), "library_missing", "warning")


def test_an_unrelated_package_supplies_no_symbol(lib, venv):
    cudart, installed = runtime(lib, 12)
    new = lib("libnccl.so.2", defines=["ncclMemFree"])
    older = lib("libnccl.so.2", defines=["ncclAllReduce"])
    old = distribution("nvidia-nccl-cu12", "2.14", {"libnccl.so.2": older})
    static = lib("other.so", defines=["ncclMemFree"], needs=[cudart])
    other = distribution("other", "1", {"other.so": static}, LOADS_BY_PATH)
    install(venv, installed, old, other, extension(lib, new, "ncclMemFree"))
    only(findings("check", venv, *H100, exit=1), "library_mismatch", "error")


def test_a_wheel_need_not_hold_its_dependencies(lib, tmp_path, here):
    files = extension(lib, runtime(lib, 10)[0], "cudaFree")
    packed = wheel(tmp_path / "ext-1.0-py3-none-any.whl", files)
    shutil.unpack_archive(packed, tmp_path / "unpacked", "zip")
    for path in [packed, tmp_path / "unpacked", tmp_path / "unpacked/ext/ops.so"]:
        assert findings("check", path, env=here(), exit=0) == []


def test_one_alternative_that_loads_is_enough(lib, venv):
    builds = {
        f"quant/libquant_cuda{major}8.so": lib("q.so", needs=[runtime(lib, major)[0]])
        for major in [10, 11]
    }
    install(venv, distribution("quant", "1.0", builds, LOADS_BY_PATH))
    only(findings("check", venv, *H100), "library_missing", "warning")
    assert findings("check", install(venv, runtime(lib, 10)[1]), *H100) == []


def test_a_binding_to_an_add_on_is_optional(lib, venv):
    binding = lib("nccl.so", needs=[lib("libnccl.so.7")])
    install(venv, distribution("arrays", "1.0", {"arrays/libs/nccl.so": binding}))
    only(findings("check", venv, *H100), "library_missing", "note")


def test_two_distributions_write_one_file(lib, venv):
    new = lib("libnccl.so.2", defines=["ncclAllReduce", "ncclMemFree"])
    old = lib("libnccl.so.2", defines=["ncclAllReduce"])
    place = "nvidia/nccl/lib/libnccl.so.2"
    flags = [runpath("$ORIGIN/../nvidia/nccl/lib")]
    user = extension(lib, new, "ncclMemFree", flags=flags, requires=["nvidia-nccl-cu12"])
    install(venv, distribution("nvidia-nccl-cu12", "2.27.3", {place: new}), user)
    assert findings("check", venv, *H100, exit=0) == []

    install(venv, distribution("nvidia-nccl-cu11", "2.14.3", {place: old}))
    mismatch, claimed = findings("check", venv, *H100, exit=1)
    text = only([mismatch], "library_mismatch", "error")
    assert "ncclMemFree" in text and "--no-deps nvidia-nccl-cu12==2.27.3" in text
    text = only([claimed], "file_claimed_twice", "warning")
    assert (
        "pip uninstall -y nvidia-nccl-cu11 " in text
        and "--no-deps nvidia-nccl-cu12==2.27.3" in text
    )


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_symbols_version_names_its_library(lib, tmp_path, hash_style):
    script = write(tmp_path / "versions", "libcublasLt.so.11 { global: *; };")
    flags = [f"-Wl,--version-script={script},--hash-style={hash_style}"]
    names = [f"cublasLtCall{number}" for number in range(200)]
    new = lib("libcublasLt.so.11", *flags, defines=[*names, "free_gemm_select"])
    user = lib("u.so", runpath("$ORIGIN"), calls=[*names, "free_gemm_select"], needs=[new])
    files = {"p/u.so": user, "p/libcublasLt.so.11": new}
    assert findings("check", wheel(tmp_path / "a.zip", files), *H100) == []
    files["p/libcublasLt.so.11"] = lib("libcublasLt.so.11", *flags, defines=names)
    found = findings("check", wheel(tmp_path / "a.zip", files), *H100, exit=1)
    assert "lacks free_gemm_select." in only(found, "library_mismatch", "error")


def test_weak_symbols_and_those_of_another_library_are_not_lacking(lib, venv):
    nccl = lib("libnccl.so.2", defines=["ncclAllReduce"])
    shim = lib("libshim.so", defines=["ncclExtra"], needs=[nccl])
    weak = "int ncclNew(void) __attribute__((weak)); int use(void) { return ncclNew(); }"
    user = lib("u.so", source=weak, calls=["ncclExtra"], needs=[nccl, shim])
    install(venv, distribution("p", "1", {f"p/{each.name}": each for each in [nccl, shim, user]}))
    assert findings("check", venv, *H100) == []


def test_a_variable_outranks_runpath_but_not_rpath(lib, tmp_path, here):
    new = lib(
        "libnvJitLink.so.12", defines=["__nvJitLinkComplete_12_1", "__nvJitLinkComplete_12_4"]
    )
    old = lib("libnvJitLink.so.12", defines=["__nvJitLinkComplete_12_1"])
    user = new.parent / "libsparse.so"
    library(user, runpath("$ORIGIN"), calls=["__nvJitLinkComplete_12_4"], needs=[new])
    mismatch, compiles = findings("doctor", user, env=here(old.parent))
    only([compiles], "program_compiles_at_run_time", "note")
    text = only([mismatch], "library_mismatch", "error")
    assert str(old) in text and str(new) in text
    assert mismatch["command"] == f"export LD_LIBRARY_PATH={here()['LD_LIBRARY_PATH']}"
    assert findings("check", user, *H100, env=here(old.parent)) == []

    library(user, rpath("$ORIGIN"), calls=["__nvJitLinkComplete_12_4"], needs=[new])
    assert findings("doctor", user, env=here(old.parent)) == [compiles]
    preloaded = findings("doctor", user, env={**here(), "LD_PRELOAD": old})
    assert "LD_PRELOAD" in only(preloaded[:1], "library_mismatch", "error")


def test_another_release_hides_the_environments_own(lib, venv, here):
    own = lib("libcublasLt.so.11")
    cublas = lib("libcublas.so.11", runpath("$ORIGIN"), needs=[own])
    files = {f"nvidia/cublas/lib/{each.name}": each for each in [own, cublas]}
    install(venv, distribution("nvidia-cublas-cu11", "11.11.3.6", files))

    def toolkit(release):
        copy = lib(f"libcublasLt.so.{release}", soname=own.name)
        (copy.parent / own.name).symlink_to(copy.name)
        return here(copy.parent)

    assert findings("check", venv, env=toolkit("11.11.3.6")) == []
    older = toolkit("11.10.1.25")
    assert "11.10.1.25" in only(findings("check", venv, env=older), "library_mismatch", "warning")
    # A framework whose RPATH loads the right one first.
    install(venv, extension(lib, own, flags=[rpath("$ORIGIN/../nvidia/cublas/lib")]))
    assert findings("check", venv, env=older) == []


def test_cudnn_needs_the_parts_that_it_opens(lib, venv):
    front = "libcudnn-0123abcd.so.9.1.0"
    install(venv, distribution("fast", "4.6", {f"fast.libs/{front}": lib(front)}, LOADS_BY_PATH))
    missing = findings("check", venv, *H100)
    text = only(missing, "library_missing", "warning")
    assert "libcudnn_ops.so.9" in text and "nvidia-cudnn-cu12==9.1.0.*" in text

    names = [
        "graph",
        "ops",
        "cnn",
        "adv",
        "heuristic",
        "engines_precompiled",
        "engines_runtime_compiled",
    ]
    parts = {f"nvidia/libcudnn_{name}.so.9": lib(f"libcudnn_{name}.so.9") for name in names}
    install(venv, distribution("nvidia-cudnn-cu12", "9.1.0.70", parts))
    assert findings("check", venv, *H100) == []
    shutil.rmtree(site_packages(venv) / "nvidia_cudnn_cu12-9.1.0.70.dist-info")
    install(venv, distribution("nvidia-cudnn-cu12", "9.5.1.17", parts))
    assert "9.5.1.17" in only(findings("check", venv, *H100), "library_mismatch", "warning")


def test_a_build_for_the_cpu(lib, venv):
    files = {"torch/lib/libtorch_cpu.so": lib("libtorch_cpu.so")}
    install(venv, distribution("torch", "2.9.1", files))
    assert "torch 2.9.1" in only(findings("check", venv, *H100), "cpu_only_build", "error")
    files["torch/lib/libtorch_cuda.so"] = lib("libtorch_cuda.so", device_code=True)
    install(venv, distribution("torch", "2.9.1", files))
    assert findings("check", venv, *H100) == []
    assert findings("check", venv, *H100, "--exclude", "*_cuda.so") == []


def test_jax_gets_cuda_from_a_plugin(lib, venv):
    install(venv, distribution("jaxlib", "0.6.0", {"jaxlib/xla.so": lib("xla.so")}))
    only(findings("check", venv, *H100), "cpu_only_build", "error")
    install(venv, distribution("jax-cuda12-pjrt", "0.6.0", {"jax_plugins/__init__.py": ""}))
    assert findings("check", venv, *H100) == []


def test_a_library_that_is_nowhere_fails_a_program_and_leaves_a_library_open(lib, tmp_path):
    gone = lib("libgone.so")
    main = program(tmp_path / "main", needs=[gone], device_code=True)
    found = findings("check", main, "--deps", *H100, exit=1)
    assert "libgone.so" in only(found, "program_library_missing", "error")
    cuprobe("check", main, "--deps", *H100, "--exclude", "libgone*", exit=0)
    plugin = lib("plugin.so", needs=[gone], device_code=True)
    only(findings("check", plugin, "--deps", *H100, exit=3), "program_library_missing", "warning")


def test_the_drivers_libraries_come_with_the_other_machine(lib, tmp_path):
    main = program(tmp_path / "main", needs=[lib("libnvidia-ml.so.9")], device_code=True)
    assert findings("check", main, "--deps", *H100, exit=0) == []


def test_deps_looks_within_a_wheel_and_then_on_this_machine(lib, tmp_path):
    bundled, outside = lib("libbundled.so"), lib("liboutside.so", device_code=True)
    user = lib("ops.so", runpath("$ORIGIN/../p.libs"), needs=[bundled, outside])
    packed = wheel(tmp_path / "p.whl", {"p/ops.so": user, "p.libs/libbundled.so": bundled})
    report = document("check", packed, "--deps", *H100, exit=3)
    assert [each["name"] for each in report["not_found"]] == ["liboutside.so"]
    report = document("check", packed, "--deps", *H100, env={"LD_LIBRARY_PATH": outside.parent})
    assert [result["path"] for result in report["results"]] == [str(outside)]


def test_deps_in_an_image_sees_its_links_and_variables_and_not_this_machine(lib, tmp_path):
    needed = lib("libk.so.1", "-nostdlib")
    main = program(tmp_path / "main", "-nostdlib", "-Wl,-e,main", needs=[needed], device_code=True)
    files = {
        "app/main": main,
        "opt/k-1.2/libk.so.1.2": needed,
        "opt/k-1.2/libk.so.1": Symlink("libk.so.1.2"),
        "opt/k": Symlink("/opt/k-1.2"),
        "opt/loop": Symlink("loop"),
    }
    saved = image(tmp_path / "a.tar", files, ["LD_LIBRARY_PATH=/opt/loop:/opt/k"])
    assert findings("check", saved, "--deps", *H100, exit=0) == []
    saved, env = image(saved, files), {"LD_LIBRARY_PATH": needed.parent}
    found = findings("check", saved, "--deps", *H100, env=env, exit=1)
    assert "libk.so.1" in only(found, "program_library_missing", "error")


def triton(tmp_path, version, **compilers):
    files = {}
    for name, release in compilers.items():
        built = program(tmp_path / f"ptxas{release}/ptxas", source=banner(release))
        files[f"triton/backends/nvidia/bin/{name.replace('_', '-')}"] = built
    return distribution("triton", version, files)


def test_triton_has_only_its_ptxas(tmp_path, venv):
    install(venv, triton(tmp_path, "3.5.0", ptxas="12.8.93"))
    assert findings("check", venv, *H100, "--driver", "535", exit=0) == []
    text = only(findings("check", venv, "--gpu", "GB10", exit=1), "compiler_too_old", "error")
    assert "12.8.93" in text and "-cu12==12.9.*" in text and "export TRITON_PTXAS_PATH=" in text
    for folder, exit in [(tmp_path, 1), (venv, 0)]:
        newer = {"TRITON_PTXAS_PATH": program(folder / "new/ptxas", source=banner("12.9.86"))}
        cuprobe("check", venv, "--gpu", "GB10", env=newer, exit=exit)


@pytest.mark.parametrize("version, exit", [("3.6.0", 0), ("3.9.0", 1)])
def test_triton_picks_one_of_two(tmp_path, version, exit):
    files = triton(tmp_path, version, ptxas="12.8.93", ptxas_blackwell="13.1.80")
    packed = wheel(tmp_path / "triton.whl", files)
    assert findings("check", packed, "--gpu", "V100,GB10", exit=0) == []
    cuprobe("check", packed, *H100, "--driver", "570", exit=exit)
    found = findings("check", packed, "--gpu", "B200", "--driver", "570", exit=1)
    assert "the B200 has 570" in only(found, "compiler_too_new", "error")


def test_tritons_ptxas_is_known_wherever_it_lies(tmp_path, venv):
    def is_error(*arguments, **options):
        found = findings("check", *arguments, "--gpu", "GB10", **options)
        return [each["severity"] for each in found] == ["error"]

    folder = site_packages(install(venv, triton(tmp_path, "3.5.0", ptxas="12.8.93"))) / "triton"
    assert is_error(".", cwd=folder)
    own, shared = folder / "backends/nvidia/bin/ptxas", write(venv / "bin/ptxas")
    own.replace(shared)
    assert is_error(venv)  # As conda installs it.
    own.symlink_to(shared)
    assert is_error(venv)
    own.unlink()
    shutil.copy(program(tmp_path / "newer/ptxas", source=banner("12.9.86")), own)
    assert not is_error(venv)


def test_triton_3_3_spells_its_variable_with_a_hyphen(tmp_path, venv):
    install(venv, triton(tmp_path, "3.3.0", ptxas="12.4.99", ptxas_blackwell="12.8.61"))
    text = only(findings("check", venv, "--gpu", "GB10"), "compiler_too_old", "error")
    assert "Upgrade Triton" in text
    newer = {"TRITON_PTXAS-BLACKWELL_PATH": program(tmp_path / "ptxas", source=banner("12.9.86"))}
    gb10 = fake_driver(tmp_path / "driver", [{"attributes": {"75": 12, "76": 1}}])
    assert findings("check", venv, env={**gb10, **newer}) == []


def test_a_finding_that_spreads_to_another_gpu_is_worse(tmp_path):
    def check(release, *more, **options):
        venv = install(tmp_path / release, triton(tmp_path, "3.5.0", ptxas=release))
        return cuprobe("check", venv, "--gpu", "B200,GB10", *more, **options).stdout

    baseline = write(tmp_path / "baseline.json", check("12.8.93", "--json", exit=1))
    check("12.8.99", "--baseline", baseline, exit=0)
    assert "also concerns sm_100" in check("12.4.99", "--baseline", baseline, exit=1)


def test_a_library_that_is_newly_not_found_is_worse(lib, tmp_path):
    needed = lib("libk.so", defines=["f"])
    user = lib("x.so", runpath(needed.parent), calls=["f"], needs=[needed], device_code=True)
    arguments = [user, *H100, "--deps"]
    whole = write(tmp_path / "whole.json", cuprobe("check", *arguments, "--json").stdout)
    needed.unlink()
    cuprobe("check", *arguments, "--baseline", whole, exit=3)
    same = write(tmp_path / "same.json", cuprobe("check", *arguments, "--json", exit=3).stdout)
    cuprobe("check", *arguments, "--baseline", same, exit=0)


def test_a_variable_gives_triton_another_ptxas(tmp_path, venv, here):
    install(venv, triton(tmp_path, "2.0.0", ptxas="11.7.99"))
    only(findings("check", venv, env=here()), "compiler_too_old", "error")
    newer = program(tmp_path / "toolkit/ptxas", source=banner("12.4.99"))
    assert findings("check", venv, env={**here(), "TRITON_PTXAS_PATH": newer}) == []


@pytest.mark.parametrize(
    "name, release, gpu, driver, expected",
    [
        ("libnvrtc.so.12", "12.8.93", "GB10", "580", "compiler_too_old"),
        ("libnvrtc.so.11.2", "11.8.89", "H100", "580", None),
        ("libnvrtc.so.12", "12.8.93", "T4", "550", None),
        ("libnvrtc.so.13", "13.0.88", "T4", "550", "compiler_too_new"),
        ("libnvJitLink.so.13", "13.0.88", "V100", "580", "compiler_too_new"),
        ("libnvvm.so.4", "12.8.93", "T4", "550", "compiler_too_new"),
        ("libnvvm.so.4", "12.6.85", "T4", "555", None),
        ("simulator.so", "12.4.131", "B200", "580", "compiler_too_old"),
        ("nvdisasm", "12.4.131", "B200", "580", None),
    ],
)
def test_a_compiler_against_a_gpu_and_driver(lib, name, release, gpu, driver, expected):
    compiler = lib(name, source=banner(release))
    for path in [compiler, wheel(compiler.parent / "a.zip", {name: compiler})]:
        report = document("check", path, "--gpu", gpu, "--driver", driver, "--allow-no-code")
        if expected:
            assert release in only(report["findings"], expected, "warning")
        else:
            assert report["findings"] == []
        assert not any("at run time" in note for note in report["notes"])


@pytest.mark.parametrize("before, after", [("// ", "\\n"), ("ptxas\\0", "\\0Build"), ("\\n", "")])
def test_what_a_compiler_wrote_is_no_compiler(lib, before, after):
    text = banner("11.0.1").replace('"Cuda', f'"{before}" "Cuda').replace('";', f'{after}";')
    assert findings("check", lib("libk.so", source=text), *H100) == []


@pytest.mark.parametrize("offset", range(128 * 1024 - 60, 128 * 1024, 20))
def test_a_banner_may_straddle_two_reads(lib, offset):
    line = banner("11.0.1").split('"')[1]
    source = f'const struct {{ char a[{offset}], b[99]; }} text = {{"", "{line}"}};'
    only(findings("check", lib("libk.so", source=source), *H100), "compiler_too_old", "warning")


def test_doctor_compares_nvcc_with_the_framework(lib, venv, tmp_path, here):
    cudart, package = runtime(lib, 12)
    core = lib("libtorch_cuda.so", needs=[cudart], device_code=True)
    install(venv, package, distribution("torch", "2.7.0", {"torch/libtorch_cuda.so": core}))

    def with_nvcc(release):
        write(tmp_path / "toolkit/nvcc", "#!/bin/sh\nexit 1")
        program(tmp_path / "toolkit/ptxas", source=banner(release))
        path = f"{tmp_path / 'toolkit'}:{os.environ['PATH']}"
        return findings("doctor", venv, env={**here(), "PATH": path})

    assert with_nvcc("12.1.105") == []
    assert "CUDA 13.0, and torch 2.7.0" in only(with_nvcc("13.0.88"), "nvcc_mismatch", "note")


def test_doctor_gives_one_finding_for_a_package(venv, here):
    files = {f"old/{name}": PROGRAMS / "cubin_too_old" for name in "abc"}
    found = findings("doctor", install(venv, distribution("old", "1.0", files)), env=here())
    found = [each for each in found if each["id"] != "library_missing"]
    assert "old 1.0" in only(found, "package_fails", "error")


def test_a_file_of_one_size_in_two_wheels_belongs_to_the_one_that_came_last(lib, venv):
    front = lib("libnccl.so.2")
    for major in [12, 13]:
        part = lib("libpart.so", defines=[f"call{number}" for number in range(major * 40 - 400)])
        files = {"nvidia/nccl/lib/libnccl.so.2": front, "nvidia/nccl/lib/libpart.so": part}
        install(venv, distribution(f"nvidia-nccl-cu{major}", "2.28", files))
    install(venv, extension(lib, front, requires=["nvidia-nccl-cu13"]))
    only(findings("check", venv, *H100, exit=0), "file_claimed_twice", "note")
