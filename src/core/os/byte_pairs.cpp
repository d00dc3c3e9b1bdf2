// Compares many pairs of bytes at once, with the widest vectors that the processor has.
#include "core/os/byte_pairs.hpp"

#include <array>
#include <cstdint>
#include <cstring>

// GCC for Windows cannot align its stack for AVX, so that system keeps to 16 bytes. So do the two
// files, because these headers are slow to compile.
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32) && !defined(CUPROBE_TWO_FILES)
#define CUPROBE_MAY_HAVE_AVX2
#include <cpuid.h>
#include <immintrin.h>
#endif

#ifdef __BYTE_ORDER__
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers copy fields, undecoded");
#endif

namespace cuprobe {
namespace {

#ifdef __GNUC__
using Lanes = std::uint16_t __attribute__((vector_size(16)));  // SSE2 or NEON.
#else
using Lanes = std::uint16_t;
#endif

std::size_t narrow_steps_without(const BytePairs& pairs, const char* data, std::size_t steps) {
  const Lanes a = Lanes{} + pairs[0], b = Lanes{} + pairs[1];
  const Lanes c = Lanes{} + pairs[2], d = Lanes{} + pairs[3];
  for (std::size_t step = 0; step < steps; ++step, data += kPairStepBytes) {
    decltype(a == b) hits{};
    for (std::size_t at = 0; at < kPairStepBytes; at += sizeof(Lanes)) {
      Lanes lanes;
      std::memcpy(&lanes, data + at, sizeof lanes);
      hits |= (lanes == a) | (lanes == b) | (lanes == c) | (lanes == d);
    }
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &hits, sizeof hits);
    if ((halves[0] | halves[1]) != 0) return step;
  }
  return steps;
}

#ifdef CUPROBE_MAY_HAVE_AVX2
/// __builtin_cpu_supports would ask the processor when the library is loaded.
__attribute__((target("xsave"))) bool has_avx2() {
  constexpr unsigned kSystemSavesWideRegisters = 6;
  unsigned a = 0, b = 0, c = 0, d = 0;
  __cpuid(1, a, b, c, d);
  if ((c & bit_OSXSAVE) == 0) return false;
  if ((_xgetbv(0) & kSystemSavesWideRegisters) != kSystemSavesWideRegisters) return false;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_AVX2) != 0;
}

using WideLanes = std::uint16_t __attribute__((vector_size(32)));

__attribute__((target("avx2"))) std::size_t wide_steps_without(const BytePairs& pairs,
                                                               const char* data,
                                                               std::size_t steps) {
  const WideLanes a = WideLanes{} + pairs[0], b = WideLanes{} + pairs[1];
  const WideLanes c = WideLanes{} + pairs[2], d = WideLanes{} + pairs[3];
  for (std::size_t step = 0; step < steps; ++step, data += kPairStepBytes) {
    decltype(a == b) hits{};
#pragma GCC unroll 4
    for (std::size_t at = 0; at < kPairStepBytes; at += sizeof(WideLanes)) {
      WideLanes lanes;
      std::memcpy(&lanes, data + at, sizeof lanes);
      hits |= (lanes == a) | (lanes == b) | (lanes == c) | (lanes == d);
    }
    if (_mm256_movemask_epi8(reinterpret_cast<__m256i>(hits)) != 0) return step;
  }
  return steps;
}
#endif

}  // namespace

std::size_t steps_without(const BytePairs& pairs, const char* data, std::size_t steps) {
#ifdef CUPROBE_MAY_HAVE_AVX2
  // Asking is slow in a virtual machine, and a short search would gain nothing.
  constexpr std::size_t kFewSteps = 64;
  if (steps > kFewSteps) {
    static const bool wide = has_avx2();
    if (wide) return wide_steps_without(pairs, data, steps);
  }
#endif
  return narrow_steps_without(pairs, data, steps);
}

}  // namespace cuprobe
