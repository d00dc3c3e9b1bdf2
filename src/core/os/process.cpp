// Reads a loaded module's memory as if it were its file.
#include "core/os/process.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

namespace cuprobe {

MappedSource::MappedSource(std::vector<Mapping> mappings) : mappings_(std::move(mappings)) {
  for (const Mapping& mapping : mappings_) {
    size_ = std::max(size_, mapping.file_offset + mapping.addresses.size);
  }
}

std::size_t MappedSource::read(std::uint64_t offset, char* out, std::size_t size) {
  if (offset >= size_) return 0;
  const std::uint64_t end = offset + std::min<std::uint64_t>(size, size_ - offset);
  std::memset(out, 0, end - offset);
  // Where two segments share a page of the file, the later one is the writable, relocated copy.
  for (const Mapping& mapping : mappings_) {
    const std::uint64_t from = std::max(offset, mapping.file_offset);
    const std::uint64_t to = std::min(end, mapping.file_offset + mapping.addresses.size);
    const std::uint64_t address = mapping.addresses.offset + from - mapping.file_offset;
    if (from < to) read_memory(address, out + (from - offset), to - from);
  }
  return end - offset;
}

}  // namespace cuprobe
