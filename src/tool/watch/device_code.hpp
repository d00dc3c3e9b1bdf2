// Finds the bytes of the device code that a load hands to the driver.
#pragma once

#include <cstdint>

#include "tool/watch/driver_calls.hpp"

namespace cuprobe::watch {

/// This is a container, a cubin or PTX. It is empty where the load is given nothing.
class Code {
 public:
  explicit Code(const Use& load);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  const char* bytes = nullptr;
  std::uint64_t size = 0;
  bool is_device_link = false;

 private:
  void map_file(const char* path);

  bool is_mapped_ = false;
};

/// The hash stops at the first page that cannot be read, since a damaged header may claim too much.
std::uint64_t hash_of_code(const char* bytes, std::uint64_t size);

}  // namespace cuprobe::watch
