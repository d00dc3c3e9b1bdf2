/*
 * What every part of the C API shares: errors, options and the log. It is C99, and C++ of any age.
 * A call that fails returns a status, and leaves a message for cuprobe_last_error().
 */
#ifndef CUPROBE_COMMON_H
#define CUPROBE_COMMON_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <cuprobe/export.h>
#include <cuprobe/runtime.h>
#include <cuprobe/version.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How a call ended. */
typedef enum cuprobe_status {
  CUPROBE_OK = 0,
  CUPROBE_INVALID_ARGUMENT = 1, /**< Also a key that the record lacks, or of another type. */
  CUPROBE_UNREADABLE = 2,       /**< An input that is missing, forbidden or not a regular file. */
  CUPROBE_DAMAGED = 3,          /**< An input that is cut short or corrupt. */
  CUPROBE_OVER_LIMIT = 4,       /**< An input past a documented limit. */
  CUPROBE_UNAVAILABLE = 5,      /**< The driver or the system could not answer. */
  CUPROBE_NOT_KNOWN = 6         /**< The key is right, and its value is null. */
} cuprobe_status;

/** The version of cuprobe itself, such as "1.0.0". */
CUPROBE_C_API const char* cuprobe_library_version(void);
/** Why this thread's last failed call failed. Valid until its next call that fails. */
CUPROBE_C_API const char* cuprobe_last_error(void);

/* ---- Options. Where a call takes them, NULL gives the defaults. ---- */

typedef struct cuprobe_options cuprobe_options;

/** The defaults. Release them with cuprobe_options_free(). */
CUPROBE_C_API cuprobe_status cuprobe_options_new(cuprobe_options** out);
/** Accepts NULL. */
CUPROBE_C_API void cuprobe_options_free(cuprobe_options* options);
/** A libcuda to use in place of the system's. The path is copied. */
CUPROBE_C_API cuprobe_status cuprobe_options_set_driver_path(cuprobe_options* options,
                                                             const char* path);
/** Pass `cuprobe_default_runtime()` to have the program's CUDA runtime version reported. */
CUPROBE_C_API cuprobe_status cuprobe_options_set_runtime(cuprobe_options* options,
                                                         cuprobe_runtime_query runtime);

/* ---- Logging ---- */

/** The lowest level to log, and the level of a line. */
typedef enum cuprobe_log_level {
  CUPROBE_LOG_DEBUG = 0,
  CUPROBE_LOG_INFO = 1,
  CUPROBE_LOG_WARNING = 2,
  CUPROBE_LOG_OFF = 3
} cuprobe_log_level;

/** Receives one line, valid during the call. Calls come from any thread, one at a time. */
typedef void (*cuprobe_log_callback)(cuprobe_log_level level, const char* message, void* user_data);

/** A NULL callback returns to what `CUPROBE_LOG` asks for, which by default is silence. */
CUPROBE_C_API cuprobe_status cuprobe_set_log_callback(cuprobe_log_callback callback,
                                                      void* user_data, cuprobe_log_level level);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
