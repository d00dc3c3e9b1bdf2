// What a program or a shared library tells the loader, and the compiler that it holds.
#pragma once

#include "tool/inventory/location.hpp"

namespace cuprobe {

/// A CUDA compiler, by the line in which it states its version.
struct Compiler {
  enum class Kind { nvrtc, nvjitlink, nvvm, ptxas, unnamed };

  Kind kind = Kind::unnamed;
  bool is_static = false;  ///< It is linked into a file that is something else.
  CudaVersion release;
  int build = 0;  ///< The 93 of 12.8.93.
};

/// "NVRTC", "ptxas" and so on.
const char* to_string(Compiler::Kind kind);

/// The dynamic symbols that pass between CUDA's or PyTorch's libraries and their users.
struct Symbols {
  /// One that a file cannot load without.
  struct Import {
    std::string symbol;
    std::string library;  ///< As Linkage::needed spells it. Empty for one of PyTorch's.
  };

  std::vector<Import> imports;
  std::vector<std::size_t> defined;  ///< Sorted hashes: cuSPARSELt's names alone take 9 MB.

  bool defines(std::string_view symbol) const;
  bool needs(std::string_view name) const {
    return find_with(imports, &Import::symbol, name) != nullptr;
  }
};

/// One program or library, 64-bit ELF or Windows's, with or without device code.
struct HostFile {
  Location location;
  bool is_windows = false;
  std::uint64_t size_bytes = 0;
  Linkage linkage;
  /// Only where it is or needs one of CUDA's or PyTorch's libraries, or holds a compiler.
  std::optional<Symbols> symbols;
  std::optional<Compiler> compiler;
  /// Its constants hold the name of NVRTC's call for cubins, so it may look that call up.
  bool names_cubin_call = false;
  std::vector<int> compat_branches;  ///< Of a packed libcuda: the kernel drivers that it accepts.

  /// The soname, or else the name of the file.
  std::string_view library_name() const {
    return linkage.soname ? *linkage.soname : location.name();
  }
};

bool is_torch_library(std::string_view name);
/// In one of PyTorch's namespaces, or in its C interface.
bool is_torch_symbol(std::string_view symbol);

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
