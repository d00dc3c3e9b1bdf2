/* The header line and the program's own targets, for C. */
#ifndef CUPROBE_HEADER_H
#define CUPROBE_HEADER_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <cuprobe/common.h>
#include <cuprobe/export.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cuprobe_record cuprobe_record;

/**
 * The benchmark header for `binary`, or for the whole program where that is NULL. Release the text
 * with cuprobe_string_free().
 */
CUPROBE_C_API cuprobe_status cuprobe_header_line(const cuprobe_record* binary,
                                                 const cuprobe_options* options, char** out);
/** 1 where the whole program's code runs natively on the current device, else 0. */
CUPROBE_C_API cuprobe_status cuprobe_runs_natively(const cuprobe_options* options, int* out);
/**
 * What the executable was compiled for: "sm_80,compute_80", or "" where it has no device code. It
 * does not touch the driver. Release the text with cuprobe_string_free().
 */
CUPROBE_C_API cuprobe_status cuprobe_compiled_targets(char** out);
/** Accepts NULL. */
CUPROBE_C_API void cuprobe_string_free(char* text);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
