// Every extension of GCC and clang that the library's code uses, each with a portable form for
// other compilers. <cuprobe/export.h> says which form this build gets.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

#include <cuprobe/export.h>

#ifdef CUPROBE_HAS_GNU_EXTENSIONS
#include <cxxabi.h>
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers copy fields, undecoded");
#endif

// GCC for Windows cannot align its stack for AVX.
#if defined(CUPROBE_HAS_GNU_EXTENSIONS) && defined(__x86_64__) && !defined(_WIN32)
#define CUPROBE_MAY_HAVE_AVX2
#include <cpuid.h>
#endif

#define CUPROBE_NO_THREAD_SANITIZER CUPROBE_GNU_ATTRIBUTE((no_sanitize("thread")))

namespace cuprobe {

#ifdef CUPROBE_HAS_GNU_EXTENSIONS

/// As many 16-bit numbers as every processor compares at once, by SSE2 or NEON.
using Lanes = std::uint16_t __attribute__((vector_size(16)));

/// Empty where the C++ runtime cannot demangle the name.
inline std::optional<std::string> demangle_by_runtime(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

#else

using Lanes = std::uint16_t;

inline std::optional<std::string> demangle_by_runtime(const std::string& /*name*/) {
  return std::nullopt;
}

#endif

#ifdef CUPROBE_MAY_HAVE_AVX2

/// Only a function that is marked CUPROBE_USES_AVX2 may use these, and only where has_avx2().
using WideLanes = std::uint16_t __attribute__((vector_size(32)));
#define CUPROBE_USES_AVX2 __attribute__((target("avx2")))
#define CUPROBE_UNROLL_FOUR_TIMES _Pragma("GCC unroll 4")

/// It takes what a comparison of WideLanes gives. The built-in spares compiling <immintrin.h>.
template <class Comparison>
CUPROBE_USES_AVX2 bool holds_in_any_lane(Comparison lanes) {
  using Bytes = char __attribute__((vector_size(32)));
  return __builtin_ia32_pmovmskb256(reinterpret_cast<Bytes>(lanes)) != 0;
}

/// __builtin_cpu_supports would ask the processor when the library is loaded.
__attribute__((target("xsave"))) inline bool has_avx2() {
  constexpr int kSystemSavesWideRegisters = 6;
  unsigned a = 0, b = 0, c = 0, d = 0;
  __cpuid(1, a, b, c, d);
  if ((c & bit_OSXSAVE) == 0) return false;
  if ((__builtin_ia32_xgetbv(0) & kSystemSavesWideRegisters) != kSystemSavesWideRegisters) {
    return false;
  }
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_AVX2) != 0;
}

#endif

}  // namespace cuprobe
