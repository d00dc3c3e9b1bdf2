/* Says whether a file runs on a GPU, through the C API: check FILE GPU */
#include <stdio.h>

#include <cuprobe/cuprobe.h>

int main(int argc, char** argv) {
  cuprobe_record* binary = NULL;
  cuprobe_record* result = NULL;
  const char* verdict = NULL;
  const char* reason = NULL;
  int64_t passed = 0;
  int status = 2;

  if (argc != 3) {
    fputs("usage: check FILE GPU\n", stderr);
  } else if (cuprobe_inspect_file(argv[1], &binary) != CUPROBE_OK ||
             cuprobe_assess(binary, argv[2], NULL, 0, &result) != CUPROBE_OK ||
             cuprobe_get_string(result, "verdict", &verdict) != CUPROBE_OK ||
             cuprobe_get_string(result, "reason", &reason) != CUPROBE_OK ||
             cuprobe_get_int(result, "passed", &passed) != CUPROBE_OK) {
    fprintf(stderr, "%s\n", cuprobe_last_error());
  } else {
    printf("%s: %s\n", verdict, reason);
    status = passed ? 0 : 1;
  }
  cuprobe_record_free(result);
  cuprobe_record_free(binary);
  return status;
}
