"""PTX that a program keeps as a string, as Rust's `include_str!` and users of the driver API do."""

import pytest
from harness import cuprobe, document, verdicts, write
from stand_ins import program, wheel

PTX = """//
// A kernel that does nothing.
//
.version 8.4
.target sm_89
.address_size 64

.visible .entry idle()
{
  ret;
}
"""


def keeping(folder, ptx=PTX, beside="libcuda.so.1", padding=0):
    """No zero ends the text, and another string follows it at once."""
    text = write(folder / "k.ptx", ptx)
    lines = [".section .rodata", f'.ascii \\"{beside}\\"', f".fill {padding}"]
    lines += [f'.incbin \\"{text}\\"', '.ascii \\"the next string\\"', ".text"]
    return program(folder / "app", source='__asm__("' + "\\n".join(lines) + '");')


@pytest.mark.parametrize("is_packed", [False, True])
def test_it_is_judged_like_any_ptx(tmp_path, is_packed):
    app = keeping(tmp_path)
    path = wheel(tmp_path / "a.zip", {"app": app}) if is_packed else app
    found = verdicts(path, "--gpu", "RTX 4090@550,RTX 3060@550,H100@535", exit=1)
    assert found == ["jit", "fails", "fails"]
    assert document("scan", path)["files"][0]["ptx"] == ["compute_89"]


@pytest.mark.parametrize("padding", range(128 * 1024 - 96, 128 * 1024, 16))
def test_it_may_straddle_two_reads(tmp_path, padding):
    assert verdicts(keeping(tmp_path, padding=padding), "--gpu", "H100") == ["jit"]


def test_a_file_without_a_tie_to_cuda_is_not_searched(tmp_path):
    cuprobe("check", keeping(tmp_path, beside="libm.so.6"), "--gpu", "RTX 3060", exit=3)


@pytest.mark.parametrize("text", [PTX.replace("sm_89", "sm_%d"), PTX.split(".visible")[0]])
def test_a_compilers_template_is_no_code(tmp_path, text):
    assert verdicts(keeping(tmp_path, text), "--gpu", "RTX 3060", exit=3) == ["no_device_code"]
