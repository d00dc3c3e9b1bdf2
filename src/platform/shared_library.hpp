#pragma once

#include <optional>
#include <string>

namespace cuprobe {

/// A library that stays loaded: unloading libcuda is not safe.
struct SharedLibrary {
  void* handle = nullptr;
  std::string error;  ///< The loader's words, where `handle` is null.

  static SharedLibrary open(const std::string& name);
  /// Only where it is loaded already.
  static SharedLibrary find_loaded(const std::string& name);

  void* symbol(const char* name) const;
  std::optional<std::string> path() const;
};

}  // namespace cuprobe
