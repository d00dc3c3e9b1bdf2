// Compares many pairs of bytes at once, with the widest vectors that the processor has.
#include "core/os/byte_pairs.hpp"

#include <array>
#include <cstdint>
#include <cstring>

#include "core/base/compiler.hpp"

namespace cuprobe {
namespace {

std::size_t narrow_steps_without(const BytePairs& pairs, const char* data, std::size_t steps) {
  const auto a = Lanes{} + pairs[0], b = Lanes{} + pairs[1];
  const auto c = Lanes{} + pairs[2], d = Lanes{} + pairs[3];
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
CUPROBE_USES_AVX2 std::size_t wide_steps_without(const BytePairs& pairs, const char* data,
                                                 std::size_t steps) {
  const WideLanes a = WideLanes{} + pairs[0], b = WideLanes{} + pairs[1];
  const WideLanes c = WideLanes{} + pairs[2], d = WideLanes{} + pairs[3];
  for (std::size_t step = 0; step < steps; ++step, data += kPairStepBytes) {
    decltype(a == b) hits{};
    CUPROBE_UNROLL_FOUR_TIMES
    for (std::size_t at = 0; at < kPairStepBytes; at += sizeof(WideLanes)) {
      WideLanes lanes;
      std::memcpy(&lanes, data + at, sizeof lanes);
      hits |= (lanes == a) | (lanes == b) | (lanes == c) | (lanes == d);
    }
    if (holds_in_any_lane(hits)) return step;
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
