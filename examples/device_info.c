/*
 * Lists the GPUs from C, and says what the program was compiled for.
 *   c++ -std=c++17 -O2 -c cuprobe.cpp && cc device_info.c cuprobe.o -lstdc++ -lm
 */
#include <stdio.h>

#if __has_include("cuprobe.h")
#include "cuprobe.h"
#else /* An installed library serves too. */
#include <cuprobe/cuprobe.h>
#endif

static int report_failure(void) {
  fprintf(stderr, "%s\n", cuprobe_last_error());
  return 1;
}

int main(void) {
  char* targets = NULL;
  if (cuprobe_compiled_targets(&targets) != CUPROBE_OK) return report_failure();
  if (targets[0] == '\0') {
    puts("This program has no device code.");
  } else {
    printf("This program was compiled for %s.\n", targets);
  }
  cuprobe_string_free(targets);

  int count = 0;
  if (cuprobe_device_count(NULL, &count) != CUPROBE_OK) return report_failure();
  if (count == 0) puts("There is no GPU.");
  for (int index = 0; index < count; ++index) {
    cuprobe_device_info gpu = {.size = sizeof gpu};
    if (cuprobe_get_device_info(index, NULL, &gpu) != CUPROBE_OK) return report_failure();
    printf("%d: %s, sm_%d, %d SMs, %d GiB, driver %d.%d\n", gpu.index, gpu.name, gpu.sm,
           gpu.sm_count, (int)(gpu.total_memory_bytes >> 30), gpu.driver_version / 1000,
           gpu.driver_version % 1000 / 10);
  }
  return 0;
}
