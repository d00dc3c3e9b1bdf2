// Finds PTX that a program keeps as a string, as Rust programs and users of the driver API do.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>

#include "core/binary/window.hpp"
#include "tool/inventory/word_search.hpp"

namespace cuprobe {

/// Searches the bytes of one file, as they pass.
class PtxStringSearch {
 public:
  /// `offset` is where the bytes lie in the file.
  void add(std::uint64_t offset, std::string_view bytes);
  /// One container for each module that has code.
  std::vector<Container> finish();

 private:
  void end_text();

  std::string recent_;  // The first directive may straddle two calls.
  std::string text_;    ///< From the start of what may be a module.
  std::uint64_t text_offset_ = 0;
  std::vector<Container> modules_;
};

/// Whether PTX in this file's strings would be all the device code that it has. Beside other code,
/// and in a compiler or one of NVIDIA's libraries, such text is a sample or a template.
bool may_keep_ptx_strings(const Binary& binary, std::string_view path);

/// What a program holds that opens the driver by name.
inline constexpr Markers kDriverNames("libcuda.so", "nvcuda");

}  // namespace cuprobe
