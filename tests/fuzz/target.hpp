// libFuzzer's entry point. Each target defines fuzz().
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <cuprobe/cuprobe.hpp>

void fuzz(std::string_view bytes);

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline void require_printable(const std::string& line) {
  require(cuprobe::printable(line) == line);
}

/// Takes what was read through everything that a caller would do with it.
inline void use(const cuprobe::Result<cuprobe::Binary>& binary) {
  if (!binary) return require_printable(to_string(binary.error()));
  to_json(*binary);
  for (const cuprobe::Capability gpu : {cuprobe::Capability{8, 7}, {9, 0}, {10, 3}}) {
    cuprobe::Platform platform;
    platform.gpu = gpu;
    require_printable(assess(*binary, platform).reason);
    platform.driver = {12, 2};
    require_printable(assess(*binary, platform).reason);
  }
}
