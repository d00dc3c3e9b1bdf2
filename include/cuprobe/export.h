/* How the library's functions are exported. Shared by the C and C++ APIs. */
#ifndef CUPROBE_EXPORT_H
#define CUPROBE_EXPORT_H

/*
 * Every extension of GCC and clang is reached through these macros, or through the library's own
 * base/compiler.hpp. CUPROBE_PORTABLE gives them the forms that other compilers get, for testing.
 */
#if defined(__GNUC__) && !defined(CUPROBE_PORTABLE)
#define CUPROBE_HAS_GNU_EXTENSIONS
#define CUPROBE_GNU_ATTRIBUTE(list) __attribute__(list)
#else
#define CUPROBE_GNU_ATTRIBUTE(list)
#endif

/* Windows exports only what is marked, and has no visibility. */
#ifdef _WIN32
#define CUPROBE_VISIBLE __declspec(dllexport)
#define CUPROBE_HIDDEN
#else
#define CUPROBE_VISIBLE CUPROBE_GNU_ATTRIBUTE((visibility("default")))
#define CUPROBE_HIDDEN CUPROBE_GNU_ATTRIBUTE((visibility("hidden")))
#endif

/*
 * CUPROBE_STATIC is defined where the static library is compiled, so that a program that links it
 * exports nothing of ours. CUPROBE_BUILDING_DLL is defined where a Windows DLL is compiled. Users
 * define neither: we export only functions, and a call to one links without `dllimport`.
 */
#ifndef CUPROBE_C_API
#if defined(CUPROBE_STATIC) || (defined(_WIN32) && !defined(CUPROBE_BUILDING_DLL))
#define CUPROBE_C_API
#else
#define CUPROBE_C_API CUPROBE_VISIBLE
#endif
#endif

#endif
