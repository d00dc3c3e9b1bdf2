// Reads bytes as a stream that holds so little that small files lose blocks too.
#pragma once

#include <string>
#include <string_view>

#include <cuprobe/cuprobe.hpp>

#include "core/base/text.hpp"
#include "core/binary/read.hpp"
#include "core/binary/stream_source.hpp"
#include "core/binary/window.hpp"

namespace cuprobe::test {

inline StreamReader reader_of(std::string_view bytes) {
  return [bytes](char* buffer, std::size_t size) mutable {
    const std::size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return count;
  };
}

inline Result<Binary> inspect_through(const StreamWindow& window, std::string_view bytes,
                                      const InspectOptions& options = {}) {
  return guarded("buffer", [&] {
    StreamSource stream(reader_of(bytes), window);
    ReadContext context;
    context.options = options;
    Binary binary = read_binary(stream, context);
    binary.path = "buffer";
    return binary;
  });
}

/// All that a verdict can depend on.
inline std::string describe(const Result<Binary>& binary) {
  // A file and a stream may meet two faults in a different order.
  if (!binary) return "an error";
  std::string text = cat(binary->format, ' ', binary->unknown.has_value() ? "unknown " : "",
                         binary->soname.value_or(""), " needs ", join(binary->needed));
  for (const Container& container : binary->containers) {
    text += cat('\n', container.member, ' ', container.offset, ' ', container.role);
    for (const Image& image : container.images) {
      text += cat(' ', image.target, image.has_code ? "" : " (empty)", ' ', image.compression, ' ',
                  image.toolkit_major.value_or(0), ' ', image.kernels.size());
    }
  }
  return text;
}

inline bool lost_bytes(const Result<Binary>& binary) {
  return binary && binary->unknown && contains(*binary->unknown, "in one pass");
}

}  // namespace cuprobe::test
