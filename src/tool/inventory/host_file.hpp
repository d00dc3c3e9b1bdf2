// Reads what a program or a shared library tells the dynamic linker, from disk or from a stream.
#pragma once

#include "core/seam.hpp"
#include "tool/facts/host_file.hpp"

namespace cuprobe {

/// Empty for any other file, and for one that cannot be read.
std::optional<HostFile> read_host_file(const std::string& path);

/// The version that a compiler on disk states, whatever it is called.
std::optional<Compiler> read_compiler(const std::string& path);

/// read_host_file() for a member of a package, whose bytes pass once.
class HostFileReader {
 public:
  explicit HostFileReader(std::string_view path);
  ~HostFileReader();

  /// Every byte, in order.
  void add(std::string_view bytes);
  /// Leaves HostFile::location empty.
  std::optional<HostFile> finish(const Binary& binary);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cuprobe
