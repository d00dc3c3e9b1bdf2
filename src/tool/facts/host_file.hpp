// What a program or a shared library tells the dynamic linker, and the compiler that it holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/binary/elf.hpp"
#include "tool/base/location.hpp"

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
inline const char* to_string(Compiler::Kind kind) {
  return name_of(kind, "NVRTC", "nvJitLink", "NVVM", "ptxas", "a CUDA compiler");
}

/// The dynamic symbols that pass between CUDA's or PyTorch's libraries and their users.
struct Symbols {
  /// One that a file cannot load without.
  struct Import {
    std::string symbol;
    std::string library;  ///< As Linkage::needed spells it. Empty for one of PyTorch's.
  };

  std::vector<Import> imports;
  std::vector<std::size_t> defined;  ///< Sorted hashes: cuSPARSELt's names alone take 9 MB.

  static std::size_t hash(std::string_view symbol) { return std::hash<std::string_view>()(symbol); }
  bool defines(std::string_view symbol) const {
    return std::binary_search(defined.begin(), defined.end(), hash(symbol));
  }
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

}  // namespace cuprobe
