// Matches braces, and leaves all else to the parser, so that a damaged document spoils only itself.
#include "core/json/find_documents.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/json/node_output.hpp"
#include "core/json/parser.hpp"

namespace cuprobe {
namespace {

class DocumentFinder {
 public:
  explicit DocumentFinder(std::string_view text) : text_(text) {}

  std::vector<FoundDocument> find() && {
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if (text_[at] == '"') at = read_string(at);
      if (text_[at] == '{') open(at);
      if (text_[at] == '}') close(at);
      check_node_count(found_.size());
    }
    while (!open_.empty()) give_up_on_outermost();
    std::sort(found_.begin(), found_.end(),
              [](const FoundDocument& a, const FoundDocument& b) { return a.offset < b.offset; });
    return std::move(found_);
  }

 private:
  struct Object {
    std::size_t start = 0;
    std::optional<std::size_t> schema{};  ///< Where that key is.
  };

  /// Returns where it ends, which for one that was cut short is the end of its line.
  std::size_t read_string(std::size_t start) {
    std::size_t at = start + 1;
    while (text_[at] != '"' && text_[at] != '\n') {
      at += text_[at] == '\\' && text_[at + 1] != '\n' ? 2 : 1;
    }
    const bool is_schema = text_.substr(start + 1, at - start - 1) == "schema";
    if (is_schema && !open_.empty()) open_.back().schema = start;
    return at;
  }

  void open(std::size_t at) {
    // Each document that was cut short leaves a few objects open.
    if (open_.size() > kMaxJsonLevels) give_up_on_outermost();
    open_.push_back({at});
  }

  void close(std::size_t at) {
    if (open_.empty()) {
      const bool is_reported = !found_.empty() && found_.back().fault != nullptr;
      if (!is_reported) found_.push_back({at, {}, "the start of its JSON is missing"});
      return;
    }
    const Object object = open_.back();
    open_.pop_back();
    if (object.schema) {
      found_.push_back({object.start, text_.substr(object.start, at + 1 - object.start)});
    }
  }

  void give_up_on_outermost() {
    if (const auto schema = open_.front().schema) {
      found_.push_back({*schema, {}, "its JSON is cut short or damaged"});
    }
    open_.erase(open_.begin());
  }

  std::string_view text_;
  std::vector<Object> open_;
  std::vector<FoundDocument> found_;
};

}  // namespace

std::vector<FoundDocument> find_documents(std::string_view text) {
  return DocumentFinder(text).find();
}

}  // namespace cuprobe
