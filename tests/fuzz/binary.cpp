// ELF, ar, PE and fatbin, with random access and as a stream.
#include "target.hpp"

void fuzz(std::string_view bytes) {
  const cuprobe::InspectOptions options{bytes.size() % 2 == 0};
  use(cuprobe::inspect_buffer(bytes.data(), bytes.size(), "buffer", options));
  const auto read = [&](char* buffer, std::size_t size) {
    const std::size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return count;
  };
  use(cuprobe::inspect_stream(read, "stream", options));
}
