/* The GPUs and the driver's functions, for C and for bindings, with no JSON between. */
#ifndef CUPROBE_DEVICE_H
#define CUPROBE_DEVICE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#include <cuprobe/common.h>
#include <cuprobe/export.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One GPU. A number that is not known is -1, and a text that is not known is empty. */
typedef struct cuprobe_device_info {
  size_t size; /**< Set it to the struct's `sizeof` before the call. Nothing past it is written. */
  int index;
  int sm; /**< The compute capability: 90 for sm_90. */
  int sm_count;
  int core_clock_khz;
  int memory_clock_khz;
  int memory_bus_width_bits;
  int driver_version;  /**< The newest CUDA that the driver supports: 13000 for 13.0. */
  int runtime_version; /**< Known only after cuprobe_options_set_runtime(). */
  int64_t total_memory_bytes;
  double peak_bandwidth_gbs;
  char name[256];
  char uuid[48];
} cuprobe_device_info;

/* Each of these calls `cuInit` in this process. */

/** The number of GPUs. It is 0, and no failure, where there is no driver that works. */
CUPROBE_C_API cuprobe_status cuprobe_device_count(const cuprobe_options* options, int* out);
/** Index -1 is the device of the calling thread's context, or device 0 where it has none. */
CUPROBE_C_API cuprobe_status cuprobe_get_device_info(int index, const cuprobe_options* options,
                                                     cuprobe_device_info* out);
/**
 * A function of the Driver API by its exported name, such as "cuMemAlloc_v2". It stays valid. NULL,
 * with a message for cuprobe_last_error(), where there is no driver or it lacks the name.
 */
CUPROBE_C_API void* cuprobe_driver_symbol(const char* name, const cuprobe_options* options);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
