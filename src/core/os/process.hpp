// The modules that a process has loaded, and the loading of shared libraries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

/// Whether `address` is known to lie in executable memory. It takes no lock of the loader.
bool is_code(const void* address);

/// A readable part of a file in a process's memory.
struct Mapping {
  Range addresses;
  std::uint64_t file_offset = 0;
  bool executable = false;
};

/// A file that a process has mapped from its start, as the loader does.
struct Module {
  std::string path;
  bool deleted = false;  ///< Or replaced: `path` no longer names what is loaded.
  std::vector<Mapping> mappings;

  bool holds(std::uint64_t address) const {
    return any(mappings, [&](const Mapping& part) { return part.addresses.holds(address); });
  }
};

/// Pid 0 is this process.
std::vector<Module> loaded_modules(int pid);
/// An address within this process's executable.
std::uint64_t executable_address();
/// The start of the module that holds `address`, which may lie in zero-filled data with no file.
std::uint64_t module_address(const void* address);

/// The file that was loaded, where some path still leads to it; else null.
std::unique_ptr<Source> open_module_file(int pid, const Module& module);
/// What is in memory, at its offsets in the file. Parts that are not loaded read as zeros.
std::unique_ptr<Source> open_module_memory(int pid, const Module& module);

/// A library that stays loaded: unloading libcuda is not safe.
struct SharedLibrary {
  void* handle = nullptr;
  std::string error;  ///< The loader's words, where `handle` is null.

  /// On Windows a bare name is looked for beside the executable and in System32, and not on PATH.
  static SharedLibrary open(const std::string& name);
  /// Only where it is loaded already.
  static SharedLibrary find_loaded(const std::string& name);

  void* symbol(const char* name) const;
  std::optional<std::string> path() const;
};

/// The file that a loader's error is about, which may be one that the library needs.
inline std::string_view file_at_fault(std::string_view error) {
  // glibc's words may be translated, but the name comes first. musl's are always these.
  consume(error, "Error loading shared library ");
  consume(error, "Error relocating ");
  return error.substr(0, error.find(": "));
}

/// Looks in the folders that this process gave to `AddDllDirectory` or `SetDllDirectory`.
std::optional<std::string> find_in_added_dll_folders(const std::string& name);

/// Where the system alone may put a library of this name: in System32 on Windows. Empty elsewhere.
std::optional<std::string> system_library_path(const std::string& name);

/// A loaded module's memory, at its offsets in the file. Parts that are not loaded read as zeros.
class MappedSource : public Source {
 public:
  explicit MappedSource(std::vector<Mapping> mappings);
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) final;
  std::uint64_t size() final { return size_; }

 private:
  /// Fails, and must not fault, where the module has been unloaded meanwhile.
  virtual void read_memory(std::uint64_t address, char* out, std::size_t size) = 0;

  std::vector<Mapping> mappings_;
  std::uint64_t size_ = 0;
};

}  // namespace cuprobe
