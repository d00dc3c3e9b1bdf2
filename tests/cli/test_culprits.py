"""The package that the user installed leads, and every form of the answer has the same causes."""

import re

import pytest
import shapes
from harness import causes, cuprobe, fake_driver
from stand_ins import distribution, install

pytestmark = pytest.mark.usefixtures("no_search_path")
NCCL = {"nvidia/nccl/lib/libnccl.so.2": shapes.library(shapes.WIDE, soname="libnccl.so.2")}


def torch(cuda="13.0", targets=shapes.WIDE, requires=("nvidia-nccl-cu13",)):
    files = {
        "torch/version.py": f"cuda = '{cuda}'\n",
        "torch/lib/libtorch_cuda.so": shapes.library(targets),
    }
    return distribution("torch", "2.9.1", files, requires)


@pytest.fixture
def stack(venv):
    vision = {"torchvision/_C.so": shapes.library(shapes.WIDE)}
    add_on = distribution("torchvision", "0.24.1", vision, ["torch==2.9.1"])
    return install(venv, distribution("nvidia-nccl-cu13", "2.28", NCCL), add_on, torch())


@pytest.mark.parametrize("gpu", ["RTX 3090@570", "GTX 1080", "V100@580"])
def test_the_framework_leads_and_the_rest_follows_from_it(stack, gpu):
    (cause,) = causes("check", stack, "--gpu", gpu, exit=1)
    assert (cause["id"], cause["package"]) == ("package_fails", "torch")
    assert sorted(cause["affects"]) == ["nvidia-nccl-cu13", "torchvision"]
    assert "download.pytorch.org" in cause["command"]


def test_what_an_earlier_framework_left_behind_decides_nothing(venv):
    install(venv, distribution("nvidia-nccl-cu13", "2.28", NCCL))
    cuprobe("check", venv, "--gpu", "H100@550", exit=1)
    install(venv, torch("12.6", "sm_90-12.0", requires=()))
    assert causes("check", venv, "--gpu", "H100@550", exit=0) == []


def test_a_driver_that_does_not_start_comes_first(stack, tmp_path):
    env = {**fake_driver(tmp_path / "driver", masked=100), "CUDA_VISIBLE_DEVICES": "-1"}
    for command, exit in [("check", 3), ("doctor", 1)]:
        assert causes(command, stack, env=env, exit=exit)[0]["id"] == "visible_devices_hides_all"


def test_text_markdown_and_json_tell_the_same_causes_in_one_order(stack):
    install(stack, distribution("stale", "1", {"stale/k.so": shapes.library("sm_80")}))
    install(stack, distribution("slow", "1", {"slow/k.so": shapes.library("compute_80")}))
    arguments = ["check", stack, "--gpu", "H100@580,V100@580"]
    told = causes(*arguments, exit=1)
    text = cuprobe(*arguments, exit=1).stdout
    headlines = re.findall(r"^(\w+)\[(\w+)\]: (.*)", text, re.M)
    assert len(told) > 2
    assert headlines == [(each["severity"], each["id"], each["cause"][:-1]) for each in told]
    markdown = cuprobe(*arguments, "--markdown", exit=1).stdout.replace("\\", "")
    places = [markdown.index(headline) for _, _, headline in headlines]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "typed, meant", [(["chek"], "check"), (["docter"], "doctor"), (["check", "--gpus=T4"], "--gpu")]
)
def test_a_slip_of_the_finger_gets_a_suggestion(typed, meant):
    assert re.search(rf"mean \W?{meant}\b", cuprobe(*typed, exit=2).stderr)


@pytest.mark.parametrize("command", ["devices", "scan", "check", "doctor", "run"])
def test_the_help_has_examples(command):
    examples = cuprobe(command, "--help").stdout.split("Examples:")[1]
    assert f"cuprobe {command}" in examples
