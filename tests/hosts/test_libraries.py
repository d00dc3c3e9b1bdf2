"""What the two shared libraries export, and a program that links both."""

import re

import pytest
from harness import BUILD, NO_DRIVER, PROGRAMS, SOURCE, must, run, write

LOADER = BUILD / "src/core/libcuprobe.so"
SURVEY = BUILD / "src/tool/libcuprobe_survey.so"

BOTH = r"""
    #include <cuprobe/survey.h>
    #include <stdio.h>
    static void hear(cuprobe_log_level level, const char* line, void* data) { puts(line); }
    int main(int argc, char** argv) {
      cuprobe_request* request;
      cuprobe_record* record;
      cuprobe_set_log_callback(hear, NULL, CUPROBE_LOG_DEBUG);
      cuprobe_request_new(&request);
      cuprobe_request_add(request, CUPROBE_PATHS, argv[1]);
      cuprobe_request_add(request, CUPROBE_GPUS, "H100");
      if (cuprobe_check(request, 0, NULL, &record)) return 1;
      cuprobe_record_free(record);
      cuprobe_scan(NULL, &record);
      puts(cuprobe_last_error());
      return 0;
    }"""


def exported(library):
    """The names of its functions and data, without their namespaces, parameters and tags."""
    lines = must("nm", "-DC", "--defined-only", library).splitlines()
    symbols = [line.split(" ", 2)[2] for line in lines if " A " not in line]
    assert [each for each in symbols if not each.startswith(("cuprobe::", "cuprobe_"))] == []
    return {re.split(r"[(@[]", each)[0].split("::")[-1] for each in symbols}


def test_the_libraries_export_what_the_public_headers_declare():
    headers = "".join(path.read_text() for path in (SOURCE / "include/cuprobe").iterdir())
    declaration = r"^[^#\n]*CUPROBE_(?:C_)?API [^(\n]*?\b([a-z]\w*|operator<<)\("
    assert exported(SURVEY) == set(re.findall(declaration, headers, re.M))
    assert {"probe", "cuprobe_probe"} < exported(LOADER) < exported(SURVEY) - {"cuprobe_check"}


def test_the_survey_library_needs_no_other_of_ours():
    assert not re.search(r"NEEDED.*libcuprobe", must("readelf", "-d", SURVEY))


def test_the_soname_follows_the_minor_version():
    numbers = re.findall(r"_VERSION_M\w+ (\d+)", (SOURCE / "include/cuprobe/version.h").read_text())
    assert f"[libcuprobe.so.{'.'.join(numbers)}]" in must("readelf", "-d", LOADER)


@pytest.mark.parametrize("libraries", [[SURVEY], [SURVEY, LOADER], [LOADER, SURVEY]])
def test_a_program_has_one_log_and_one_last_error(tmp_path, libraries):
    link = [f"-Wl,--no-as-needed,-rpath,{LOADER.parent}:{SURVEY.parent}", *libraries]
    source = write(tmp_path / "main.c", BOTH)
    must("cc", f"-I{SOURCE}/include", source, *link, "-o", tmp_path / "app")
    said = must(tmp_path / "app", PROGRAMS / "native", env=NO_DRIVER)
    assert "chose sm_90" in said and said.endswith("the request is NULL\n")


def test_a_line_of_the_log_has_its_time_level_and_thread(host):
    line = run(host, "probe", env={**NO_DRIVER, "CUPROBE_LOG": "info"}).stderr
    start = r"\[\d\d:\d\d:\d\d\.\d{6}Z\] \[cuprobe\] \[info\] \[thread \d+\] "
    assert re.fullmatch(start + "the libcuda that was asked for is not there.*\n", line)
