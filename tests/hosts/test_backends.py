"""Choosing a plug-in, held against what the loader does with it."""

import json
import shutil

import pytest
from harness import NO_DRIVER, PROGRAMS, SAMPLES, fake_driver, must, run, write


@pytest.fixture
def choose(host, h100):
    return lambda *plugins, env=h100: json.loads(must(host, "choose", *plugins, env=env))


def refusals(selection):
    return [candidate["refusal"] for candidate in selection["candidates"]]


def test_the_first_usable_candidate_is_chosen(choose, library, tmp_path):
    cuda13 = library("cuda13.so", "sm_90", needs=[library("libcublas.so.99")])
    (tmp_path / "libcublas.so.99").unlink()
    candidates = [cuda13, library("cuda12.so", "sm_90"), library("cpu.so")]
    selection = choose(*candidates)
    assert (selection["chosen"], refusals(selection)) == (1, ["library_missing", None, None])
    assert selection["candidates"][0]["culprit"] == "libcublas.so.99"
    assert [candidate["device"] for candidate in selection["candidates"]] == [None, 0, None]

    selection = choose(*candidates, env=NO_DRIVER)
    assert (selection["chosen"], refusals(selection)) == (2, ["no_gpu", "no_gpu", None])
    assert choose(cuda13)["chosen"] is None
    assert choose()["chosen"] is None


def test_the_driver_is_probed_once(host, library, h100):
    plugins = [library(f"{name}.so", "sm_90") for name in "abc"]
    log = run(host, "choose", *plugins, env={**h100, "CUPROBE_LOG": "info"}).stderr
    assert log.count("the driver is ready") == 1


def test_a_jit_gives_way_to_native_code_but_not_to_the_cpu(choose, library):
    jit, cpu = library("jit.so", "compute_80"), library("cpu.so")
    assert choose(jit, cpu)["chosen"] == 0
    assert choose(jit, library("native.so", "sm_90"), cpu)["chosen"] == 1


def test_the_code_of_its_libraries_counts(choose, library):
    kernels = library("libkernels.so", "sm_80")
    plugin = library("plugin.so", needs=[library("libmiddle.so", needs=[kernels])])
    verdict = choose(plugin)["candidates"][0]
    assert (verdict["refusal"], verdict["cause"]) == ("code_does_not_run", "no_image")
    assert verdict["culprit"] == str(kernels) and "libkernels.so" in verdict["message"]

    library("libkernels.so", "compute_80")
    assert choose(plugin)["candidates"][0]["needs_jit"]
    optional = library("libcusparseLt.so.0", "sm_100")
    assert choose(library("plugin.so", "sm_90", needs=[optional]))["chosen"] == 0


def test_a_runtime_that_the_driver_is_too_old_for(choose, library):
    plugin = library("plugin.so", needs=[library("libcudart.so.14")])
    assert choose(plugin)["candidates"][0]["cause"] == "runtime_too_new"


def test_a_static_runtime_without_kernels_needs_a_gpu(choose, library):
    plugin = library("plugin.so", source='const char* name = "cudaErrorInsufficientDriver";')
    through_a_library = library("outer.so", needs=[plugin])
    assert refusals(choose(plugin, through_a_library, env=NO_DRIVER)) == ["no_gpu", "no_gpu"]


def test_a_bare_name_is_found_as_the_loader_would(choose, library, h100, tmp_path):
    library("libplugin.so", "sm_90")
    env = {**h100, "LD_LIBRARY_PATH": f"{h100['LD_LIBRARY_PATH']}:{tmp_path}"}
    assert refusals(choose("libplugin.so", "libabsent.so", env=env)) == [None, "unreadable"]


def test_a_bare_name_means_no_library_in_the_working_folder(host, library, h100, tmp_path):
    def choose_here(*names, env=h100):
        return json.loads(must(host, "choose", *names, env=env, cwd=tmp_path))

    library("libplug.so", "sm_90")
    shutil.copy(SAMPLES / "12.0/k_90a.cubin", tmp_path)
    selection = choose_here("libplug.so", "./libplug.so", "k_90a.cubin")
    assert refusals(selection) == ["unreadable", None, None]
    assert "write ./libplug.so" in selection["candidates"][0]["message"]

    # The copy on the loader's path counts, and not the one that lies here.
    library("libold.so", "sm_80").rename(tmp_path / "driver/libplug.so")
    assert refusals(choose_here("libplug.so")) == ["code_does_not_run"]
    here_first = {"LD_LIBRARY_PATH": f".:{h100['LD_LIBRARY_PATH']}"}
    assert refusals(choose_here("libplug.so", env=here_first)) == [None]


def test_a_name_may_be_loaded_already_or_start_at_the_programs_folder(host_with, library, h100):
    host, plugin = host_with(), library("libplug.so", "sm_90")
    assert refusals(json.loads(must(host, "choose", "$ORIGIN/libplug.so", env=h100))) == [None]
    preloaded = {**h100, "LD_PRELOAD": plugin}
    assert refusals(json.loads(must(host, "choose", "libplug.so", env=preloaded))) == [None]


def test_a_version_that_a_library_lacks(host, choose, library, h100, tmp_path):
    def provider(version):
        script = write(tmp_path / "versions", f"{version} {{ global: f; }};")
        flags = [f"-Wl,--version-script={script}"]
        return library("libf.so", source="int f(void) { return 0; }", flags=flags)

    source = "int f(void); int g(void) { return f(); }"
    plugin = library("plugin.so", "sm_90", needs=[provider("V2")], source=source)
    assert choose(plugin)["chosen"] == 0
    older = provider("V1")
    (verdict,) = choose(plugin)["candidates"]
    assert (verdict["refusal"], verdict["culprit"]) == ("library_missing", str(older))
    assert run(host, "load", plugin, env=h100).returncode == 3


def test_what_the_loader_refuses_is_refused(host, choose, library, h100, tmp_path):
    foreign = bytearray(library("foreign.so", "sm_90").read_bytes())
    foreign[18] = 21  # PowerPC.
    hollow = library("hollow.so", "sm_90", needs=[library("libempty.so")])
    write(tmp_path / "libempty.so")
    needs_program = library("needs_program.so", "sm_90", needs=[library("libprogram.so")])
    shutil.copy(host, tmp_path / "libprogram.so")
    must("objcopy", "--only-keep-debug", library("debug.so"))
    cases = {
        PROGRAMS / "native": "not_a_library",
        host: "not_a_library",
        SAMPLES / "link/nopie": "not_a_library",
        SAMPLES / "13.2/k.o": "not_a_library",
        write(tmp_path / "foreign.so", bytes(foreign)): "not_a_library",
        tmp_path / "absent.so": "unreadable",
        hollow: "unreadable",
        needs_program: "unreadable",
        tmp_path / "debug.so": "not_a_library",
        library("closed.so", flags=["-Wl,-z,nodlopen"]): "not_a_library",
    }
    assert refusals(choose(*cases)) == list(cases.values())
    for plugin in cases:
        assert run(host, "load", plugin, env=h100).returncode == 3


def test_a_library_that_the_host_has_loaded_is_not_missing(host_with, library, h100, tmp_path):
    (tmp_path / "lib").mkdir()
    # A RUNPATH in the plug-in would switch off the RPATH of the host.
    old_tags = ["-Wl,--disable-new-dtags"]
    plugin = library("plugin.so", "sm_90", needs=[library("libapp.so")], flags=old_tags)
    shutil.move(tmp_path / "libapp.so", tmp_path / "lib")
    links_it = ["-Wl,--no-as-needed", tmp_path / "lib/libapp.so"]
    for flags, chosen in [(links_it, 0), (old_tags, 0), ([], None)]:
        host = host_with("-Wl,--enable-new-dtags", *flags, f"-Wl,-rpath,{tmp_path}/lib")
        assert json.loads(must(host, "choose", plugin, env=h100))["chosen"] == chosen
        assert (run(host, "load", plugin, env=h100).returncode == 0) == (chosen == 0)


def test_a_libcuda_that_only_cuprobe_found(host, choose, library, tmp_path):
    if json.loads(must(host, "probe"))["driver"]["path"]:
        pytest.skip("this machine has a libcuda of its own")
    libcuda = tmp_path / "driver/libcuda.so.1"
    plugins = [library("opens.so", "sm_90"), library("links.so", "sm_90", needs=[libcuda])]
    assert refusals(choose(*plugins)) == [None, None]
    assert refusals(choose(*plugins, env={"CUPROBE_LIBCUDA": libcuda})) == ["driver_not_found"] * 2


def test_a_stub_on_the_plugins_own_path(choose, library, tmp_path):
    fake_driver(tmp_path / "stubs", stub=True)
    flags = [f"-Wl,--disable-new-dtags,-rpath,{tmp_path}/stubs"]
    verdict = choose(library("plugin.so", "sm_90", flags=flags))["candidates"][0]
    assert verdict["refusal"] == "driver_not_found" and "stub" in verdict["message"]
