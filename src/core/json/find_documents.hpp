// Finds cuprobe's documents in a text that holds several, or other things too.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace cuprobe {

/// A document within a node's output, or what is left of one.
struct FoundDocument {
  std::size_t offset = 0;
  std::string_view json;        ///< From its opening brace to the one that closes it.
  const char* fault = nullptr;  ///< Set where one of those is missing.
};

/// The objects that have a "schema", in their order. Every line of `text` must end in a newline.
std::vector<FoundDocument> find_documents(std::string_view text);

}  // namespace cuprobe
