/*
 * The C API (C99), for bindings from other languages. It begins in common.h, device.h and header.h.
 *
 * Every call that can fail returns a status, leaves a message for cuprobe_last_error() and sets its
 * `out` pointer to NULL. Every result is a cuprobe_record, read by the keys of its JSON.
 * A record never changes, so any number of threads may read it. Release a record with
 * cuprobe_record_free(), and text that comes through a `char**` with cuprobe_string_free().
 */
#ifndef CUPROBE_CUPROBE_H
#define CUPROBE_CUPROBE_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#include <cuprobe/common.h>
#include <cuprobe/device.h>
#include <cuprobe/export.h>
#include <cuprobe/header.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- More options ---- */

/** The deadline of a call that uses a child process. */
CUPROBE_C_API cuprobe_status cuprobe_options_set_timeout_ms(cuprobe_options* options,
                                                            int64_t timeout_ms);
/**
 * Unless `on` is 0, cuprobe_probe_isolated() creates a context on each GPU, in the child. Its
 * record gains "contexts", each with "index", "created", "free_memory_bytes", "cuda_error" and
 * "reason".
 */
CUPROBE_C_API cuprobe_status cuprobe_options_set_try_contexts(cuprobe_options* options, int on);

/* ---- Records. The caller owns each one, and releases it with cuprobe_record_free(). ---- */

/** Accepts NULL. */
CUPROBE_C_API void cuprobe_record_free(cuprobe_record* record);

/*
 * A key is a path into the record's JSON: "driver.state", "devices.0.sm_count", "cubin.1".
 * Where a getter fails, a number stays as it was.
 */

/** An integer, or 0 or 1 for a boolean. */
CUPROBE_C_API cuprobe_status cuprobe_get_int(const cuprobe_record* record, const char* key,
                                             int64_t* out);
/** Any number. */
CUPROBE_C_API cuprobe_status cuprobe_get_double(const cuprobe_record* record, const char* key,
                                                double* out);
/** UTF-8 text, which lives as long as the record. */
CUPROBE_C_API cuprobe_status cuprobe_get_string(const cuprobe_record* record, const char* key,
                                                const char** out);
/** The length of a list. */
CUPROBE_C_API cuprobe_status cuprobe_get_count(const cuprobe_record* record, const char* key,
                                               size_t* out);
/** The whole record, which lives as long as the record. */
CUPROBE_C_API cuprobe_status cuprobe_to_json(const cuprobe_record* record, const char** out);

/** One of the "machines" or "files" of a record, as a record that other calls take. */
CUPROBE_C_API cuprobe_status cuprobe_get_element(const cuprobe_record* list, size_t index,
                                                 cuprobe_record** out);
/**
 * What a record only sums up, under the names of the C++ members. For a binary: "soname", "needed"
 * and "containers", with their "images" and "kernels". For an assessment: its own keys, "concern",
 * "cause" and "unit_verdicts".
 */
CUPROBE_C_API cuprobe_status cuprobe_get_details(const cuprobe_record* record,
                                                 cuprobe_record** out);

/* ---- The driver. Having no GPU is a "driver.state", not a failure. ---- */

/** A machine, with the keys of a `devices` document. Calls `cuInit` in this process. */
CUPROBE_C_API cuprobe_status cuprobe_probe(const cuprobe_options* options, cuprobe_record** out);
/** The same from a child process, so that a hang or a crash is a state. */
CUPROBE_C_API cuprobe_status cuprobe_probe_isolated(const cuprobe_options* options,
                                                    cuprobe_record** out);
/** One device, with the keys of an element of "devices". Fails for an index past the count. */
CUPROBE_C_API cuprobe_status cuprobe_query_device(int index, const cuprobe_options* options,
                                                  cuprobe_record** out);
/** The device of the calling thread's context; device 0 where it has none. */
CUPROBE_C_API cuprobe_status cuprobe_current_device(const cuprobe_options* options,
                                                    cuprobe_record** out);
/** The newest CUDA that the driver supports: 12040 for 12.4. Does not call `cuInit`. */
CUPROBE_C_API cuprobe_status cuprobe_driver_version(const cuprobe_options* options, int* out);
/** "580.178.04", for a machine that was probed here; else CUPROBE_NOT_KNOWN. */
CUPROBE_C_API cuprobe_status cuprobe_driver_release(const cuprobe_record* machine, char** out);
/** 1 where `cuInit` has succeeded in this process, else 0. */
CUPROBE_C_API cuprobe_status cuprobe_is_cuda_initialised(const cuprobe_options* options, int* out);

/** A flag of cuprobe_diagnose(). */
enum { CUPROBE_HIDE_UUIDS = 1 };
/**
 * A `doctor` document, which also serves as a machine. Probes in isolation. `program` must be NULL:
 * cuprobe_diagnose_inputs() of survey.h examines programs.
 */
CUPROBE_C_API cuprobe_status cuprobe_diagnose(const char* program, unsigned flags,
                                              const cuprobe_options* options, cuprobe_record** out);

/* ---- Machines that are elsewhere ---- */

/**
 * The "machines" in saved `devices` or `doctor` documents: see cuprobe_get_element(). Each of
 * "nodes" has "name", "line", and "machine" (a place in that list) or "error".
 */
CUPROBE_C_API cuprobe_status cuprobe_read_saved_machines(const char* text, size_t size,
                                                         cuprobe_record** out);
/** "gpus", each with "label" and "compute_capability", from a list such as "H100, 8.6". */
CUPROBE_C_API cuprobe_status cuprobe_parse_gpus(const char* list, cuprobe_record** out);
/** "drivers", each with "version" and "release", from a list such as "550, 12.8". */
CUPROBE_C_API cuprobe_status cuprobe_parse_drivers(const char* list, cuprobe_record** out);

/* ---- Embedded code. A binary has the keys of an element of a `scan` document's "files". ---- */

/** Any file. */
CUPROBE_C_API cuprobe_status cuprobe_inspect_file(const char* path, cuprobe_record** out);
/** Bytes in memory, which are not needed after the call. */
CUPROBE_C_API cuprobe_status cuprobe_inspect_buffer(const void* data, size_t size,
                                                    cuprobe_record** out);
/** The running executable. */
CUPROBE_C_API cuprobe_status cuprobe_inspect_self(cuprobe_record** out);
/** The loaded module that holds `address`. */
CUPROBE_C_API cuprobe_status cuprobe_inspect_module(const void* address, cuprobe_record** out);

/** A flag of the calls below: decompress every image, which finds every kernel. */
enum { CUPROBE_DECODE_ALL = 1 };

/** Fills up to `size` bytes and returns how many; 0 ends the stream. */
typedef size_t (*cuprobe_stream_reader)(char* buffer, size_t size, void* user_data);
/** Bytes that can be read only once. */
CUPROBE_C_API cuprobe_status cuprobe_inspect_stream(cuprobe_stream_reader read, void* user_data,
                                                    const char* name, unsigned flags,
                                                    cuprobe_record** out);
/** "files" and "errors" for a process's modules; pid 0 is this one. See cuprobe_get_element(). */
CUPROBE_C_API cuprobe_status cuprobe_inspect_process(int pid, unsigned flags, cuprobe_record** out);
/** "dependencies", each with "name", "needed_by" and "path", in the loader's order. */
CUPROBE_C_API cuprobe_status cuprobe_find_dependencies(const char* path, cuprobe_record** out);

/* ---- Verdicts. An assessment has the keys "verdict", "passed", "reason" and so on. ---- */

/** What counts as passing: 0, or any of these together. */
enum { CUPROBE_REQUIRE_NATIVE = 1, CUPROBE_REQUIRE_COMPLETE = 2, CUPROBE_ALLOW_PARTIAL = 4 };

/** On a GPU such as "sm_90" or "H100", with a driver such as "12.4"; NULL assumes a new one. */
CUPROBE_C_API cuprobe_status cuprobe_assess(const cuprobe_record* binary, const char* gpu,
                                            const char* driver, unsigned policy,
                                            cuprobe_record** out);
/** On the device of a probed machine that has this index. */
CUPROBE_C_API cuprobe_status cuprobe_assess_device(const cuprobe_record* binary,
                                                   const cuprobe_record* machine, int index,
                                                   unsigned policy, cuprobe_record** out);
/** "modules" (worst first, each an assessment with a "path"), "errors", "runtime_compilers". */
CUPROBE_C_API cuprobe_status cuprobe_assess_process(int pid, const cuprobe_record* machine,
                                                    int index, unsigned policy,
                                                    cuprobe_record** out);
/** The real driver's word on a file, from a child process: an assessment with "confirmation". */
CUPROBE_C_API cuprobe_status cuprobe_ask_driver(const cuprobe_record* binary,
                                                const cuprobe_record* machine, int index,
                                                unsigned policy, const cuprobe_options* options,
                                                cuprobe_record** out);
/**
 * The best of `count` plug-ins, as choose_backend_among() finds it. "chosen" is its place in the
 * list, or null. Each of "candidates" has "path", "usable", "needs_jit", "device" (an index),
 * "message", "refusal", "culprit" and "cause". The record also serves as its "machine".
 */
CUPROBE_C_API cuprobe_status cuprobe_choose_backend(const char* const* paths, size_t count,
                                                    unsigned policy, const cuprobe_options* options,
                                                    cuprobe_record** out);

/** cuprobe_header_line() for one device of a machine. Does not touch the driver. */
CUPROBE_C_API cuprobe_status cuprobe_header_line_for(const cuprobe_record* binary,
                                                     const cuprobe_record* machine, int index,
                                                     char** out);
/** cuprobe_runs_natively() in the same way. */
CUPROBE_C_API cuprobe_status cuprobe_runs_natively_on(const cuprobe_record* machine, int index,
                                                      int* out);

/* ---- Text ---- */

/** What `<<` prints for a machine, a device or an assessment. */
CUPROBE_C_API cuprobe_status cuprobe_to_text(const cuprobe_record* record, char** out);
/** `text` with control characters and invalid UTF-8 escaped, for a terminal. */
CUPROBE_C_API cuprobe_status cuprobe_printable(const char* text, char** out);
/** "79.2 GiB". */
CUPROBE_C_API cuprobe_status cuprobe_format_bytes(uint64_t bytes, char** out);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
