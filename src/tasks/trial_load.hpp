// Hands containers to the real driver, in a child process.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/probe.hpp>

namespace cuprobe {

struct Trial {
  std::map<const Container*, int> codes;  ///< What `cuModuleLoadData` gave.
  std::string interruption;               ///< Why the others have no code.
};

enum class Jit { as_set, disabled };

/// Fails where the driver gives no context.
Trial try_loading(const Binary& binary, const std::vector<const Container*>& containers,
                  int device_index, Jit jit, const ProbeOptions& options);

}  // namespace cuprobe
