/* Finds the CUDA runtime of the including program. Shared by the C and C++ APIs. */
#ifndef CUPROBE_RUNTIME_H
#define CUPROBE_RUNTIME_H

#include <cuprobe/export.h>

/* NOLINTBEGIN(modernize-*): this is C. */
#ifdef __cplusplus
extern "C" {
#endif

/** The shape of `cudaRuntimeGetVersion`. */
typedef int (*cuprobe_runtime_query)(int* version);

/** What `*version` holds before the query, where the query must not initialise CUDA. */
#define CUPROBE_RUNTIME_WITHOUT_CUINIT (-1)

#if defined(CUPROBE_HAS_GNU_EXTENSIONS) && defined(__ELF__) && !defined(CUPROBE_NO_LINKED_RUNTIME)

/*
 * GCC rejects a reference to a function whose name the program gives to a variable. With a space,
 * which its assembler drops, it takes the two for different names. The library calls no variable.
 */
#ifdef __clang__
#define CUPROBE_WEAK_REFERENCE(name) CUPROBE_GNU_ATTRIBUTE((weakref(name)))
#else
#define CUPROBE_WEAK_REFERENCE(name) CUPROBE_GNU_ATTRIBUTE((weakref(name " ")))
#endif

/**
 * The calling module's `cudaRuntimeGetVersion`; its address is null where there is no runtime.
 * The static runtime hides that symbol, so only a reference in the caller can reach it. Unlike a
 * weak declaration, a weakref leaves the program's own calls as they are.
 */
static int cuprobe_linked_runtime(int* version) CUPROBE_WEAK_REFERENCE("cudaRuntimeGetVersion");

/* Only runtimes before 12.0 have this symbol, and only they initialise CUDA when asked. */
static void cuprobe_old_runtime_mark(void) CUPROBE_WEAK_REFERENCE("__cudaRegisterTexture");
#undef CUPROBE_WEAK_REFERENCE

static inline int cuprobe_ask_old_runtime(int* version) {
  return *version == CUPROBE_RUNTIME_WITHOUT_CUINIT ? 1 : cuprobe_linked_runtime(version);
}

/** The query for the calling module's runtime. Null where it has none. */
static inline cuprobe_runtime_query cuprobe_default_runtime(void) {
  return cuprobe_old_runtime_mark && cuprobe_linked_runtime ? cuprobe_ask_old_runtime
                                                            : cuprobe_linked_runtime;
}

#else

/** Without weak references, the version is that of the runtime's header, where that came first. */
static inline int cuprobe_linked_runtime(int* version) {
#ifdef CUDART_VERSION
  *version = CUDART_VERSION;
  return 0;
#else
  (void)version;
  return 1;
#endif
}

static inline cuprobe_runtime_query cuprobe_default_runtime(void) { return cuprobe_linked_runtime; }

#endif

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
