// Finds the line in which a CUDA compiler states its version.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tool/facts/host_file.hpp"

namespace cuprobe {

/// Searches the bytes of one file, as they pass.
class CompilerSearch {
 public:
  explicit CompilerSearch(std::string_view path);

  /// Whether more bytes could change the answer.
  bool wants_more() const { return wants_more_; }
  void add(std::string_view bytes);
  std::optional<Compiler> finish();

 private:
  void search(std::string_view bytes);

  std::optional<Compiler::Kind> named_as_;
  bool wants_more_;
  bool has_nvrtc_text_ = false;
  std::string recent_{"\0", 1};  // A line may straddle two calls.
  std::optional<Compiler> found_;
};

/// Which compiler a file holds, by the calls that it defines.
Compiler::Kind compiler_kind_by(const Symbols& symbols);

}  // namespace cuprobe
