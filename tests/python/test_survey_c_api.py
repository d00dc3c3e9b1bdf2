"""survey.h, from a strict C99 program that is linked to both shared libraries."""

import json

import pytest
from harness import BUILD, LINK_CUPROBE, NO_DRIVER, PROGRAMS, SAMPLES, document, must, run, write

PROGRAM = r"""
#include <cuprobe/survey.h>
#include <stdio.h>
#include <string.h>

static int stop(size_t files, uint64_t bytes, const char* path, void* calls) {
  (void)files, (void)bytes, (void)path;
  return ++*(int*)calls;
}

int main(int argc, char** argv) {
  cuprobe_request* request;
  cuprobe_record* record;
  cuprobe_status status;
  const char* json;
  int calls = 0;
  if (cuprobe_request_new(&request) != CUPROBE_OK) return 10;
  if (cuprobe_request_add(request, CUPROBE_PATHS, NULL) != CUPROBE_INVALID_ARGUMENT) return 11;
  if (cuprobe_request_set_flags(request, 1U << 20) != CUPROBE_INVALID_ARGUMENT) return 12;
  if (cuprobe_scan(NULL, &record) != CUPROBE_INVALID_ARGUMENT || record != NULL) return 13;

  cuprobe_request_add(request, CUPROBE_PATHS, argv[2]);
  if (argc > 3) cuprobe_request_add(request, CUPROBE_GPUS, argv[3]);
  cuprobe_request_set_flags(request, CUPROBE_LIST_IMAGES | CUPROBE_LIST_KERNELS);
  if (strcmp(argv[1], "stop") == 0) cuprobe_request_set_progress(request, stop, &calls);
  if (strcmp(argv[1], "check") == 0) {
    status = cuprobe_check(request, CUPROBE_REQUIRE_NATIVE, NULL, &record);
  } else {
    status = cuprobe_scan(request, &record);
  }
  if (status == CUPROBE_OK) status = cuprobe_to_json(record, &json);
  puts(status == CUPROBE_OK ? json : cuprobe_last_error());
  cuprobe_record_free(record);
  cuprobe_request_free(request);
  return status;
}
"""


@pytest.fixture(scope="module")
def c_api(tmp_path_factory):
    source = write(tmp_path_factory.mktemp("c_api") / "main.c", PROGRAM)
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    libraries = [f"-L{BUILD}/src/tool", "-lcuprobe_survey", *LINK_CUPROBE]
    must("cc", *strict, source, *libraries, "-o", source.with_suffix(""))
    env = {**NO_DRIVER, "LD_LIBRARY_PATH": f"{BUILD}/src/core:{BUILD}/src/tool"}
    return lambda *arguments: run(source.with_suffix(""), *arguments, env=env)


def test_scan_gives_the_commands_document(c_api):
    expected = document("scan", PROGRAMS, "--images", "--kernels")
    assert json.loads(c_api("scan", PROGRAMS).stdout) == expected


def test_check_gives_the_commands_document(c_api):
    options = ["--gpu=A100,H100", "--require=native", "--decode-all"]
    expected = document("check", PROGRAMS, *options, exit=1)
    assert json.loads(c_api("check", PROGRAMS, "A100,H100").stdout) == expected


def test_a_bad_input_is_in_the_record(c_api):
    done = c_api("scan", "absent.so")
    assert done.returncode == 0 and json.loads(done.stdout)["errors"][0]["path"] == "absent.so"


def test_a_wrong_call_is_a_status(c_api):
    done = c_api("check", PROGRAMS, "H1000")
    assert done.returncode == 1 and "H1000" in done.stdout


def test_progress_can_stop_the_work(c_api):
    done = c_api("stop", SAMPLES)
    assert done.returncode != 0 and "stopped" in done.stdout
