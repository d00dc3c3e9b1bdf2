/* Finds the CUDA runtime of the including program. Shared by the C and C++ APIs. */
#ifndef CUPROBE_RUNTIME_H
#define CUPROBE_RUNTIME_H

#ifdef __cplusplus
extern "C" {
#endif

/** The shape of `cudaRuntimeGetVersion`. */
typedef int (*cuprobe_runtime_query)(int* version); /* NOLINT(modernize-use-using): C */

/**
 * The calling module's `cudaRuntimeGetVersion`; its address is null where there is no runtime.
 * The static runtime hides that symbol, so only a weak reference in the caller can reach it.
 */
int cuprobe_linked_runtime(int* version) __asm__("cudaRuntimeGetVersion") __attribute__((weak));

#ifdef __cplusplus
}
#endif

#endif
