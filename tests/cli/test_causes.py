"""Why a GPU goes unused although no kernel is missing. Each fault has a sound twin."""

import pytest
import shapes
from harness import cuprobe, document, fake_contexts, fake_driver, findings, only, write
from stand_ins import banner, distribution, install, program, runpath, site_packages

pytestmark = pytest.mark.usefixtures("no_search_path")
H100 = ["--gpu", "H100"]
CHOOSE_INT, CHOOSE_CHAR = "_ZN3c104cuda6chooseEi", "_ZN3c104cuda6chooseEa"


def torch(version, c10=None, cuda="13.0", targets="sm_90"):
    files = {
        "torch/version.py": f"cuda: Optional[str] = '{cuda}'\n",
        "torch/lib/libkernels.so": shapes.library(targets),
    }
    return distribution("torch", version, files | ({"torch/lib/libc10.so": c10} if c10 else {}))


def ids(*arguments, **options):
    return [(each["id"], each["severity"]) for each in findings(*arguments, **options)]


@pytest.fixture
def c10(lib):
    return {name: lib("libc10.so", defines=[name]) for name in [CHOOSE_INT, CHOOSE_CHAR]}


@pytest.fixture
def module(lib, c10):
    return lambda name: lib("_C.so", calls=[name], needs=[c10[name]], device_code=True)


def test_an_extension_for_another_torch(venv, c10, module):
    extension = distribution("ext", "1.0", {"ext/_C.so": module(CHOOSE_INT)})
    install(venv, torch("2.5.1", c10[CHOOSE_INT]), extension)
    assert findings("check", venv, *H100, exit=0) == []
    install(venv, torch("2.5.1", c10[CHOOSE_CHAR]))
    text = only(findings("check", venv, *H100, exit=1), "built_for_other_framework", "error")
    assert "ext 1.0" in text and "torch 2.5.1" in text and "c10::cuda::choose(int)" in text
    for more in [[], ["--verbose"]]:
        lines = cuprobe("check", venv, *H100, *more, exit=1).stdout.splitlines()
        assert not [line for line in lines if line.startswith("ext 1.0") and "runs" in line]


def test_a_part_of_an_environment_says_what_it_did_not_compare(venv, c10, module):
    extension = distribution("ext", "1.0", {"ext/_C.so": module(CHOOSE_INT)})
    install(venv, torch("2.5.1", c10[CHOOSE_CHAR]), extension)
    result = document("check", site_packages(venv) / "ext", *H100)
    assert result["findings"] == [] and "were not compared" in str(result["notes"])


def test_a_build_for_each_torch_and_a_binding_are_no_errors(venv, c10, module):
    builds = {"k/torch24/_C.so": module(CHOOSE_INT), "k/torch25/_C.so": module(CHOOSE_CHAR)}
    install(venv, torch("2.5.1", c10[CHOOSE_CHAR]), distribution("k", "1", builds, ["torch"]))
    assert findings("check", venv, *H100, exit=0) == []
    install(venv, distribution("geo", "1", {"geo/torch_ops.so": module(CHOOSE_INT)}))
    only(findings("check", venv, *H100, exit=0), "built_for_other_framework", "note")


@pytest.mark.parametrize(
    "pin, version, fits",
    [
        ("torch (==2.9.1)", "2.9.1+cu128", True),
        ("torch==2.9", "2.9.0", True),
        ("torch==2.9.*", "2.9.1", True),
        ("torch==2.9.0", "2.9.0a0+git1234", True),
        ("torch>=2.9", "2.8.0", True),
        ('torch==2.9.1; extra == "test"', "2.8.0", True),
        ("torch==2.9.1", "2.8.0", False),
        ("torch==2.9.*", "2.10.0", False),
    ],
)
def test_a_pin(venv, c10, module, pin, version, fits):
    vision = distribution("vision", "1", {"vision/_C.so": module(CHOOSE_INT)}, [pin])
    install(venv, torch(version, c10[CHOOSE_INT]), vision)
    assert ids("check", venv, *H100) == ([] if fits else [("built_for_other_framework", "warning")])


def test_a_companion_comes_from_the_index_of_its_torch(venv, c10, module):
    vision = distribution("torchvision", "0.21", {"_C.so": module(CHOOSE_INT)}, ["torch==2.6.0"])
    install(venv, torch("2.8.0+cu126", c10[CHOOSE_INT]), vision)
    (finding,) = findings("check", venv, *H100)
    assert "install torch==2.8.0+cu126 torchvision --index-url " in finding["command"]
    assert finding["command"].endswith("/whl/cu126")


def test_the_library_for_torchs_cuda_is_the_one_that_is_judged(venv):
    builds = {"q/libq_cuda126.so": "sm_90", "q/libq_cuda130.so": "sm_75 sm_80"}
    files = {name: shapes.library(targets) for name, targets in builds.items()}
    install(venv, distribution("q", "1", files, ["torch"]), torch("2.12.0", cuda="12.6"))
    assert findings("check", venv, *H100, exit=0) == []
    cuprobe("check", install(venv, torch("2.12.0", cuda="13.0")), *H100, exit=1)
    install(venv, torch("2.12.0", cuda="13.2"))
    assert "CUDA 13.2" in only(findings("check", venv, *H100), "no_build_for_this_cuda", "warning")


@pytest.mark.parametrize(
    "name, severity",
    [("ctranslate2", "error"), ("llama_cpp_python", "error"), ("lightgbm", "note")],
)
def test_a_build_for_the_cpu(lib, venv, name, severity):
    install(venv, distribution(name, "1", {"core.so": lib("core.so")}))
    only(findings("check", venv, *H100), "cpu_only_build", severity)
    install(venv, distribution(name, "1", {"core.so": lib("core.so", device_code=True)}))
    assert findings("check", venv, *H100) == []


def test_tensorflow_on_windows_is_sent_to_wsl(venv):
    plain = shapes.empty_dll()
    for name, data in distribution("tensorflow-intel", "2.14.0", {"core.pyd": plain}).items():
        write(venv / "Lib/site-packages" / name, data)
    assert "WSL 2" in only(findings("check", venv, *H100), "cpu_only_build", "error")


def test_a_cpu_wheel_over_its_gpu_twin(lib, venv):
    files = {"rt/core.so": lib("core.so", defines=[f"f{n}" for n in range(300)])}
    gpu = distribution("rt-gpu", "1", files | {"rt/cuda.so": shapes.library("sm_90")})
    cpu = distribution("rt", "1", {"rt/core.so": lib("core.so")})
    assert findings("check", install(venv, cpu, gpu), *H100, exit=0) == []
    found = findings("check", install(venv, cpu), *H100, exit=1)
    assert "uninstall -y rt && " in only(found, "gpu_build_overwritten", "error")


def test_a_program_without_cuda(lib, tmp_path, here):
    def has_none(path):
        return ("no_cuda_in_program", "warning") in ids("doctor", path, env=here())

    opens = 'const char name[] = "libcuda.so.1";'
    assert has_none(program(tmp_path / "plain/app"))
    assert not has_none(program(tmp_path / "opens/app", source=opens))
    server = program(tmp_path / "bin/server", source=opens + 'char g[] = "ggml_backend_load";')
    assert has_none(server)
    write(tmp_path / "lib/server/v12/libggml-cuda.so", shapes.library("sm_90"))
    assert not has_none(server)


def test_a_library_that_nothing_leads_to(lib, venv, here):
    cublas = lib("libcublas.so.11", defines=["cublasCreate"])
    folder = site_packages(venv) / "nvidia/cublas/lib"
    install(venv, distribution("nvidia-cublas-cu11", "11", {f"{folder}/{cublas.name}": cublas}))

    def engine(*flags, requires=()):
        built = lib("gpu.so", *flags, calls=["cublasCreate"], needs=[cublas], device_code=True)
        return install(venv, distribution("engine", "1", {"engine/gpu.so": built}, requires))

    text = only(findings("check", engine(), env=here()), "library_out_of_reach", "error")
    assert f"export LD_LIBRARY_PATH={folder}$" in text
    assert findings("check", venv, env=here(folder)) == []
    assert findings("check", engine(runpath(folder)), env=here()) == []
    install(venv, distribution("middle", "1", {"m.py": ""}, ["torch"]))
    assert findings("check", engine(requires=["middle"]), env=here()) == []


def test_the_libraries_that_an_extra_lists(lib, venv):
    requires = ['nvidia-cudnn-cu12>=9; extra == "and-cuda"', 'nvidia-nccl-cu12; extra=="and-cuda"']
    requires.append('nvidia-nvvm; extra == "and-cuda"')
    install(
        venv, distribution("tensorflow", "2.20", {"core.so": shapes.library("sm_90")}, requires)
    )
    text = only(findings("check", venv, *H100), "library_missing", "warning")
    assert "libcudnn.so.9" in text and "install 'tensorflow[and-cuda]==2.20'" in text
    install(venv, distribution("nvidia-cudnn-cu12", "9", {"libcudnn.so.9": lib("libcudnn.so.9")}))
    assert [each["package"] for each in findings("check", venv, *H100)] == ["nvidia-cudnn-cu12"]


def test_a_library_of_another_cuda_does_not_do_for_an_extra(lib, venv):
    requires = ['nvidia-cublas-cu12; extra == "and-cuda"']
    install(
        venv, distribution("tensorflow", "2.20", {"core.so": shapes.library("sm_90")}, requires)
    )
    for major, expected in [(13, [("library_missing", "warning")]), (12, [])]:
        cublas = lib(f"libcublas.so.{major}")
        install(
            venv,
            distribution(
                f"nvidia-cublas-cu{major}",
                "1",
                {cublas.name: cublas, f"{major}/libcublas.so": cublas},
            ),
        )
        assert ids("check", venv, *H100) == expected


def test_tensorrt_is_one_of_nvidias_libraries(lib, venv):
    user = lib("_C.so", needs=[lib("libnvinfer.so.10")], device_code=True)
    install(venv, distribution("a", "1", {"a/_C.so": user}))
    assert "libnvinfer.so.10" in only(findings("check", venv, *H100), "library_missing", "warning")


@pytest.mark.parametrize(
    "call, gpu, driver, expected",
    [
        ("nvrtcGetPTX", "H100", "550", "compiler_too_new"),
        ("nvrtcGetCUBIN", "H100", "550", None),
        ("nvrtcGetPTX", "GB10", "580", None),
        ("nvrtcGetCUBIN", "GB10", "580", "compiler_too_old"),
    ],
)
def test_a_user_of_nvrtc_is_judged_by_what_it_takes(lib, venv, call, gpu, driver, expected):
    calls = ["nvrtcCompileProgram", "nvrtcGetPTX", "nvrtcGetCUBIN"]
    nvrtc = lib("libnvrtc.so.12", defines=calls, source=banner("12.8.93"))
    user = lib("jit.so", runpath("$ORIGIN"), calls=[call], needs=[nvrtc])
    install(venv, distribution("nvidia-cuda-nvrtc-cu12", "12.8.93", {nvrtc.name: nvrtc}))
    install(venv, distribution("engine", "1", {"jit.so": user}))
    found = ids("check", venv, "--gpu", gpu, "--driver", driver)
    severity = "error" if expected == "compiler_too_new" and call == "nvrtcGetPTX" else "warning"
    assert found == ([(expected, severity)] if expected else [])


def test_sources_of_an_installed_package_are_not_opened(venv):
    failing = shapes.library("sm_80")
    install(venv, distribution("a", "1", {"a/x.py": failing, "a/x.h": failing}))
    assert document("check", venv, *H100, exit=3)["files_without_code"] == 5
    cuprobe("check", write(venv / "x.py", failing).parent, *H100, exit=1)


@pytest.mark.parametrize(
    "gpus, severity, exit",
    [
        ([(46, {})], "error", 1),
        ([("crash", {})], "error", 1),
        ([("hang", {})], "error", 1),
        ([(46, {"20": 3})], "warning", 1),
        ([(0, {}), (999, {})], "warning", 0),
    ],
)
def test_a_gpu_that_gives_no_context(tmp_path, gpus, severity, exit):
    timeout = ["--timeout", 3] if gpus[0][0] == "hang" else []
    found = findings("doctor", *timeout, env=fake_contexts(tmp_path, *gpus), exit=exit)
    only(found, "context_failed", severity)


@pytest.mark.parametrize("name, is_named", [("GRID T4-2B", True), ("NVIDIA A16-4Q", False)])
def test_a_vgpu_of_a_type_without_cuda(tmp_path, name, is_named):
    found = findings("doctor", env=fake_contexts(tmp_path, (801, {}), name=name), exit=1)
    assert ("ends in C or Q" in only(found, "context_failed", "error")) == is_named


def test_a_gpu_without_memory_pools(tmp_path):
    found = findings("doctor", env=fake_contexts(tmp_path, (0, {"115": 0})), exit=0)
    assert "cudaMallocAsync" in only(found, "no_memory_pools", "note")


def test_wsl_is_sent_to_windows(tmp_path):
    write(tmp_path / "dev/dxg")
    env = fake_driver(tmp_path / "usr/lib/wsl/lib", cuInit=100)
    text = only(findings("doctor", "--root", tmp_path, env=env), "no_devices", "error")
    assert "on Windows" in text and "dmesg" not in text
