"""The real pip, uv and shell take the advice on NVIDIA's libraries and on other frameworks."""

import pytest
from harness import write
from indexes import built, ptxas
from projects import TOOLS

every_tool = pytest.mark.parametrize("tool", TOOLS)
LASTS_FOR_THIS_SHELL = "lasts only for this shell"


@every_tool
def test_a_missing_library_is_installed_and_put_in_reach(project, tool):
    mine = project(tool).add("blas")
    assert LASTS_FOR_THIS_SHELL in mine.mend("library_missing", "H100")["fix"]
    assert mine.env["LD_LIBRARY_PATH"].endswith("nvidia/cublas/lib")


def test_an_environment_without_pip_gets_it_first(project):
    mine = project("pip").add("blas")
    mine.type("rm -r .venv/lib/*/site-packages/pip")
    assert "ensurepip" in mine.mend("library_missing", "H100")["command"]


@pytest.mark.parametrize(
    "package, gpu, wheel, version",
    [
        ("dnn", "H100", "nvidia-cudnn-cu12", "9.29.0.40"),
        ("dnn", "V100", "nvidia-cudnn-cu12", "9.10.2.21"),
        ("dnn", "H100,P100", "nvidia-cudnn-cu12", "9.10.2.21"),
        ("blas-13", "H100", "nvidia-cublas", "13.1.0"),
        ("sparse-13", "H100", "nvidia-cusparselt-cu13", "0.8.1"),
        ("dss", "H100", "nvidia-cudss-cu12", "0.7.1"),
        ("nvvm", "H100", "nvidia-cuda-nvcc-cu12", "12.9.86"),
        ("solver-11", "H100", "nvidia-cusolver-cu11", "11.4.1"),
    ],
)
def test_the_wheel_fits_the_soname_the_cuda_and_the_gpu(project, package, gpu, wheel, version):
    mine = project("uv pip").add(package)
    mine.mend("library_missing", gpu)
    assert mine.versions(wheel) == version


def test_a_bound_on_a_missing_wheel_holds(project):
    mine = project("uv pip").add("--no-deps blas old-cublas")
    mine.mend("library_missing", "H100")
    assert mine.versions("nvidia-cublas-cu12") == "12.6.4"


@pytest.mark.parametrize(
    "packages, gpu", [("dnn new-cudnn", "V100"), ("blas-13", "V100"), ("blas", "Jetson AGX Orin")]
)
def test_no_wheel_is_named_that_would_not_serve(project, packages, gpu):
    found = project("uv pip").add(f"--no-deps {packages}").causes(gpu)
    assert found and [each["command"] for each in found] == [None] * len(found)


@every_tool
def test_a_cudnn_that_has_dropped_the_gpu_goes_back(project, tool):
    mine = project(tool).add("'tensorflow[and-cuda]'")
    mine.mend("package_fails", "V100@580")
    assert mine.versions("nvidia-cudnn-cu12") == "9.10.2.21"


@pytest.mark.parametrize("tool", ["pip", "uv project"])
@pytest.mark.parametrize(
    "package, finding",
    [
        ("tensorflow", "library_missing"),
        ("tensorflow-cpu", "cpu_only_build"),
        ("jax", "cpu_only_build"),
    ],
)
def test_an_extra_brings_a_cudnn_that_has_the_gpu(project, tool, package, finding):
    mine = project(tool).add(package)
    mine.mend(finding, "V100@580")
    assert mine.versions("nvidia-cudnn-cu12") == "9.10.2.21"


@pytest.mark.parametrize(
    "package, finding", [("tensorflow", "library_missing"), ("jax", "cpu_only_build")]
)
def test_a_second_framework_leaves_torchs_cudnn_alone(project, package, finding):
    mine = project("uv pip").add(f"torch {package}")
    mine.mend(finding, "H100@580")
    assert mine.versions("nvidia-cudnn-cu12", "torch") == "- 2.16.0"


def test_jax_for_cuda_13_gives_way_to_its_twin(project):
    mine = project("uv pip").add("'jax[cuda13]'")
    mine.mend("package_fails", "V100@580")
    assert mine.versions("jax-cuda13-plugin", "jax-cuda12-plugin") == "- 0.10.2"
    assert mine.versions("nvidia-cublas", "nvidia-cudnn-cu12") == "- 9.10.2.21"


@every_tool
def test_too_old_a_library_is_upgraded(project, tool):
    mine = project(tool).add("collective nvidia-nccl-cu12==2.18.1")
    mine.mend("library_mismatch", "H100")
    assert mine.versions("nvidia-nccl-cu12") == "2.27.3"


@every_tool
def test_a_library_that_was_written_over_is_written_again(project, tool):
    mine = project(tool).add("collective").add("nvidia-nccl-cu11")
    mine.mend("library_mismatch", "H100")
    assert mine.versions("nvidia-nccl-cu12") == "2.27.3"


@every_tool
def test_a_lost_file_is_written_again(project, tool):
    mine = project(tool).add("collective")
    mine.type("rm .venv/lib/*/site-packages/nvidia/nccl/lib/libnccl.so.2")
    assert "--no-deps" in mine.mend("library_missing", "H100")["command"]


@every_tool
def test_a_cpu_wheel_on_top_is_taken_away(project, tool):
    mine = project(tool).add("onnxruntime-gpu").add("onnxruntime")
    mine.mend("gpu_build_overwritten", "H100")
    assert mine.versions("onnxruntime", "onnxruntime-gpu") == "- 1.23.2"


def test_what_a_sync_would_bring_back_is_to_be_excluded(project):
    mine = project("uv project").add("onnxruntime-gpu").add("transcriber")
    first = mine.causes("H100")[0]
    assert first["command"] is None and "`exclude-dependencies` in [tool.uv]" in first["fix"]
    mine.type("""printf '[tool.uv]\\nexclude-dependencies = ["onnxruntime"]' >> pyproject.toml""")
    mine.type("uv sync --reinstall-package onnxruntime-gpu && uv sync")
    assert mine.causes("H100") == []


@every_tool
def test_too_old_an_nvrtc_is_upgraded(project, tool):
    mine = project(tool).add("jit nvidia-cuda-nvrtc-cu12==12.4.127")
    mine.mend("compiler_too_old", "B200@580")
    assert mine.versions("nvidia-cuda-nvrtc-cu12") == "12.9.86"


def test_a_pin_through_the_toolkits_extra_holds(project):
    (only,) = project("uv pip").add("pinned-jit cuda-toolkit==12.4.1").causes("B200@580")
    assert (only["id"], only["command"]) == ("compiler_too_old", None)


def test_triton_gets_a_newer_ptxas(project):
    mine = project("uv pip").add("triton jit")
    mine.type(mine.causes("GB10@580")[0]["command"])
    assert b"V12.9.86" in (mine.folder / mine.env["TRITON_PTXAS_PATH"]).read_bytes()


def test_a_ptxas_that_triton_refuses_is_unset(project):
    mine = project("uv pip").add("triton jit")
    mine.env["TRITON_PTXAS_PATH"] = str(write(mine.folder / "ptxas", ptxas("13.0.88")))
    assert LASTS_FOR_THIS_SHELL in mine.mend("compiler_too_new")["fix"]
    assert "TRITON_PTXAS_PATH" not in mine.env


@pytest.fixture
def hidden(project):
    """An environment, and beside it a link to a folder with too old an NCCL."""
    mine = project("pip").add("collective")
    write(mine.folder / "old/libnccl.so.2", built("libnccl.so.2", defines=("ncclAllReduce",)))
    (mine.folder / "a link").symlink_to("old")
    return mine


@pytest.mark.parametrize(
    "variable, before, after",
    [
        ("LD_LIBRARY_PATH", "{0}/it's:{0}/a link:{0}/last", "{0}/it's:{0}/last"),
        ("LD_LIBRARY_PATH", "{0}/a link:{0}/last:{0}/old/", "{0}/last"),
        ("LD_LIBRARY_PATH", "{0}/old", ""),
        ("LD_PRELOAD", "libm.so.6:{0}/old/libnccl.so.2", "libm.so.6"),
    ],
)
def test_one_entry_leaves_a_variable(hidden, variable, before, after):
    hidden.env[variable] = before.format(hidden.folder)
    assert LASTS_FOR_THIS_SHELL in hidden.mend("library_mismatch")["fix"]
    assert hidden.env.get(variable, "") == after.format(hidden.folder)


def test_the_drivers_folder_stays_on_the_path(hidden):
    hidden.type("cp $(dirname $CUPROBE_LIBCUDA)/* old; export LD_LIBRARY_PATH=$PWD/old")
    hidden.type("unset CUPROBE_LIBCUDA")
    hidden.mend("library_mismatch")
    assert hidden.env["LD_LIBRARY_PATH"].endswith(f"nvidia/nccl/lib:{hidden.folder}/old")
