/*
 * The C API of the survey library, which reads folders, packages and images.
 * It follows the rules of cuprobe.h, and its records are read with the calls there.
 */
#ifndef CUPROBE_SURVEY_H
#define CUPROBE_SURVEY_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <cuprobe/cuprobe.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What to read, and what to check it against. Several threads may use one, once it is filled. */
typedef struct cuprobe_request cuprobe_request;

/** An empty request. Release it with cuprobe_request_free(). */
CUPROBE_C_API cuprobe_status cuprobe_request_new(cuprobe_request** out);
/** Accepts NULL. */
CUPROBE_C_API void cuprobe_request_free(cuprobe_request* request);

/** The lists of a request. With no GPU and no machine file, this machine is probed in isolation. */
typedef enum cuprobe_request_list {
  CUPROBE_PATHS = 0,        /**< Binaries, folders, packages and images. "-" is standard input. */
  CUPROBE_ENVIRONMENTS = 1, /**< Virtual or conda environments, with the packages they inherit. */
  CUPROBE_EXCLUDES = 2,     /**< Globs for the files and folders to leave out. */
  CUPROBE_GPUS = 3,         /**< Names or lists of them: "H100", "8.0 9.0". */
  CUPROBE_DRIVERS = 4,      /**< "550", "12.4". Each GPU meets each driver. */
  CUPROBE_MACHINE_FILES = 5 /**< Saved `devices` documents, or folders of them. */
} cuprobe_request_list;

/** Adds a copy of `text` to one list. */
CUPROBE_C_API cuprobe_status cuprobe_request_add(cuprobe_request* request,
                                                 cuprobe_request_list list, const char* text);
/** Reads every module of a process, in place of paths. 0 is this one. */
CUPROBE_C_API cuprobe_status cuprobe_request_set_pid(cuprobe_request* request, int pid);
/** The path of an earlier `check` document: only what has got worse fails. */
CUPROBE_C_API cuprobe_status cuprobe_request_set_baseline(cuprobe_request* request,
                                                          const char* path);

/** Flags of a request, beside CUPROBE_DECODE_ALL. */
enum {
  CUPROBE_WITH_DEPENDENCIES = 2,    /**< Also read the libraries that each path needs. */
  CUPROBE_LIST_IMAGES = 4,          /**< A scan's files gain "image_list". */
  CUPROBE_LIST_KERNELS = 8,         /**< They gain "kernels". Decodes every image. */
  CUPROBE_ASK_DRIVER = 16,          /**< A check has this machine's driver load each unit too. */
  CUPROBE_ALL_MISSING_KERNELS = 32, /**< It names every kernel that will not load. */
  CUPROBE_ALLOW_NO_CODE = 64        /**< It passes inputs that hold no device code. */
};
/** 0, or any of those together. */
CUPROBE_C_API cuprobe_status cuprobe_request_set_flags(cuprobe_request* request, unsigned flags);

/**
 * Called about twenty times a second, on the thread that asked for the work, with the files begun
 * and the bytes read so far. Returning anything but 0 stops the work, and the call fails.
 */
typedef int (*cuprobe_progress_callback)(size_t files, uint64_t bytes, const char* path,
                                         void* user_data);
/** NULL removes the callback. */
CUPROBE_C_API cuprobe_status cuprobe_request_set_progress(cuprobe_request* request,
                                                          cuprobe_progress_callback callback,
                                                          void* user_data);

/*
 * An input that cannot be read is among the record's "errors", and the others are still reported.
 * None of these calls initialises CUDA in this process.
 */

/** A `scan` document. */
CUPROBE_C_API cuprobe_status cuprobe_scan(const cuprobe_request* request, cuprobe_record** out);
/** A `check` document, whose "passed" is the answer. `policy` is that of cuprobe_assess(). */
CUPROBE_C_API cuprobe_status cuprobe_check(const cuprobe_request* request, unsigned policy,
                                           const cuprobe_options* options, cuprobe_record** out);
/**
 * A `doctor` document, with the findings for the request's paths on this machine. It is read by its
 * keys: unlike that of cuprobe_diagnose(), it cannot be passed as a machine.
 */
CUPROBE_C_API cuprobe_status cuprobe_diagnose_inputs(const cuprobe_request* request, unsigned flags,
                                                     const cuprobe_options* options,
                                                     cuprobe_record** out);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
