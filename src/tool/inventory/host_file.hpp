// Reads what a program or a shared library holds beside fatbinaries, from disk or from a stream.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <cuprobe/binary.hpp>

#include "tool/facts/host_file.hpp"
#include "tool/inventory/compiler_search.hpp"
#include "tool/inventory/kept_tables.hpp"
#include "tool/inventory/ptx_strings.hpp"
#include "tool/inventory/word_search.hpp"

namespace cuprobe {

/// Empty for any other file, and for one that cannot be read.
std::optional<HostFile> read_host_file(const std::string& path);

/// The version that a compiler on disk states, whatever it is called.
std::optional<Compiler> read_compiler(const std::string& path);

/// Adds the PTX that a file on disk keeps as strings, where the file is tied to CUDA.
void add_ptx_strings(const std::string& path, Binary& binary);

/// The same for a member of a package, whose bytes pass once.
class HostFileReader {
 public:
  /// A scan wants only the PTX strings, and spares the memory for the linker's tables.
  enum class Wants { ptx_strings, everything };

  HostFileReader(std::string_view path, Wants wants);

  /// Every byte, in order.
  void add(std::string_view bytes);
  /// Adds the PTX strings to `binary`. The file has no location, and is empty for a scan.
  std::optional<HostFile> finish(Binary& binary);

 private:
  std::string name_;
  Wants wants_;
  bool may_keep_ptx_;
  std::uint64_t size_ = 0;
  CompilerSearch compiler_;
  WordSearch cubin_call_;
  WordSearch driver_name_{kDriverNames};
  PtxStringSearch ptx_;
  KeptTables tables_;
  std::string compat_note_;
};

}  // namespace cuprobe
