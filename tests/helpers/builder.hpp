// Writes fatbinaries, independently of the reader under test.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>

namespace cuprobe::test {

template <class T>
void put(std::string& bytes, std::size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
}

/// Reads "sm_90a", "compute_80" or "lto_80".
Target target_named(const std::string& name);

/// One entry of a container. A cubin's payload is a real one, whatever the target says.
struct Entry {
  Target target;
  Compression compression = Compression::none;
  PtxVersion ptx_version{7, 0};
  bool has_code = true;  ///< Only PTX can be empty.
  std::string kernel = "kernel";
  std::size_t extra_header_bytes = 0;
  std::string text_target{};  ///< For PTX whose `.target` is not its header's.
};

std::string bytes_of(const Entry& entry);

/// Puts a container's header before whole entries.
std::string container_of(const std::string& entries);

/// A container with an entry for each target in "sm_80 compute_80".
std::string container_for(const std::string& targets);

/// A library with one unit for each list of targets, as a value.
Binary binary_of(const std::vector<std::string>& units);

}  // namespace cuprobe::test
