// Reads the top-level declarations of a PTX module.
#include "core/binary/ptx.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/binary/image.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

/// A table, because every character of every small PTX image is looked up.
constexpr auto kWordParts = [] {
  std::array<bool, 256> parts{};
  for (char c = 0; c < 127; ++c) {
    parts[c] = is_letter(c) || is_digit(c) || c == '_' || c == '$' || c == '%' || c == '.';
  }
  return parts;
}();

/// What can open or close a group, a comment or a string.
constexpr auto kMarks = [] {
  std::array<bool, 256> marks{};
  for (const char c : std::string_view("{}()/\"")) marks[c] = true;
  return marks;
}();

bool is_word_part(char c) { return kWordParts[static_cast<unsigned char>(c)]; }

/// Hands out a file's text in pieces that end between words, and at a line's end where they can.
class Pieces {
 public:
  Pieces(Source& source, std::uint64_t most)
      : source_(source), most_(most), lead_(source.read_some({0, 4})) {}

  /// Empty at the end. Valid until the next call.
  std::string_view next() {
    text_.erase(0, handed_out_);
    if (!ended_) read_more();
    std::size_t last = std::string::npos;
    if (!ended_) last = text_.find_last_of("\r\n");
    if (!ended_ && last == std::string::npos) last = text_.find_last_of(" \t");
    handed_out_ = last == std::string::npos ? text_.size() : last + 1;
    return std::string_view(text_).substr(0, handed_out_);
  }

 private:
  void read_more() {
    const std::uint64_t size = std::min(kMiB, most_ - offset_);
    const std::string bytes = source_.read_some({offset_, size});
    // Only the first bytes of a file show its encoding.
    const std::string more =
        offset_ == 0 ? to_utf8(bytes) : to_utf8(lead_ + bytes).substr(to_utf8(lead_).size());
    const std::size_t nul = more.find('\0');
    text_.append(more, 0, nul);
    offset_ += size;
    ended_ = bytes.size() < size || offset_ == most_ || nul != std::string::npos;
  }

  Source& source_;
  std::uint64_t most_;
  std::string lead_;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::string text_;
  std::size_t handed_out_ = 0;
};

/// Words, strings and single characters, without space and comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text), received_(text.size()) {}
  explicit Tokens(Pieces& pieces) : pieces_(&pieces) {}

  /// Empty at the end. Valid until the next call.
  std::string_view next() {
    skip_space();
    std::size_t length = std::min<std::size_t>(1, rest_.size());
    if (starts_with(rest_, "\"")) {
      length = std::min(rest_.find_first_of("\"\n", 1), rest_.size() - 1) + 1;
    } else if (length > 0 && is_word_part(rest_[0])) {
      while (length < rest_.size() && is_word_part(rest_[length])) ++length;
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return token;
  }

  /// Passes the bracket that closes one just read. False where the text ends first.
  bool skip_group(char open, char close) {
    for (std::size_t depth = 1; depth > 0;) {
      // Most of a module is instructions, which need not be taken apart.
      std::size_t plain = 0;
      while (plain < rest_.size() && !kMarks[static_cast<unsigned char>(rest_[plain])]) ++plain;
      rest_.remove_prefix(plain);
      const std::string_view token = next();
      if (token.empty()) return false;
      if (token[0] == open) ++depth;
      if (token[0] == close) --depth;
    }
    return true;
  }

  std::uint64_t position() const { return received_ - rest_.size(); }
  /// Nothing follows the last token, so it may have been cut.
  bool is_at_edge() const { return rest_.empty(); }

 private:
  bool has_text() {
    if (rest_.empty() && pieces_ != nullptr) {
      rest_ = pieces_->next();
      received_ += rest_.size();
    }
    return !rest_.empty();
  }

  /// Passes the next end that `find` sees in a piece, which has `length` bytes.
  template <class Find>
  void skip_past(std::size_t length, Find find) {
    while (has_text()) {
      const std::size_t at = find();
      rest_.remove_prefix(at != std::string_view::npos ? at + length : rest_.size());
      if (at != std::string_view::npos) return;
    }
  }

  void skip_space() {
    while (has_text()) {
      if (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r')) {
        rest_.remove_prefix(1);
      } else if (consume(rest_, "//")) {
        skip_past(1, [&] { return rest_.find_first_of("\r\n"); });
      } else if (consume(rest_, "/*")) {
        skip_past(2, [&] { return rest_.find("*/"); });
      } else {
        return;
      }
    }
  }

  Pieces* pieces_ = nullptr;
  std::string_view rest_;
  std::uint64_t received_ = 0;
};

struct Declaration {
  std::string name;
  bool has_body = false;
  bool complete = false;
};

/// Reads to the semicolon, or to the end of the body or initialiser.
Declaration read_declaration(Tokens& tokens) {
  Declaration declaration;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == ";" || token == "{") {
      declaration.has_body = token == "{";
      declaration.complete = !declaration.has_body || tokens.skip_group('{', '}');
      break;
    }
    if (token == "(") {
      tokens.skip_group('(', ')');
      continue;
    }
    const bool is_name = is_word_part(token[0]) && token[0] != '.' && !is_digit(token[0]);
    if (declaration.name.empty() && is_name && !tokens.is_at_edge()) {
      declaration.name = token.substr(0, limits::kNameBytes);
    }
  }
  return declaration;
}

PtxModule read_declarations(Tokens tokens) {
  PtxModule module;
  module.complete = true;
  Contents& contents = module.contents;
  std::string pending;  // The linkage that the last token gave, if it gave one.
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    const bool gives_linkage = token == ".visible" || token == ".weak" || token == ".extern";
    const std::string linkage = std::exchange(pending, gives_linkage ? token : "");
    if (token == ".version") {
      std::string_view number = tokens.next();
      module.version = consume_version<PtxVersion>(number);
    } else if (consume(token, "sm_")) {
      if (!contents.ptx_target) contents.ptx_target = consume_target(token, ImageKind::ptx);
    } else if (token == "{") {  // Debug data.
      module.complete = tokens.skip_group('{', '}');
    } else if (token == ".entry" || token == ".func") {
      const bool is_kernel = token == ".entry";
      const std::uint64_t start = tokens.position();
      Declaration function = read_declaration(tokens);
      module.complete = function.complete;
      if (!function.has_body || is_stand_in(function.name, linkage == ".weak")) continue;
      contents.has_code = true;
      if (!is_kernel) continue;
      contents.kernels.push_back({std::move(function.name), tokens.position() - start});
    } else if (token == ".global" || token == ".const") {
      const Declaration variable = read_declaration(tokens);
      module.complete = variable.complete;
      contents.has_code |= linkage != ".extern" && !is_placeholder(variable.name);
    }
  }
  if (!pending.empty()) module.complete = false;
  return module;
}

}  // namespace

std::optional<bool> starts_as_ptx(std::string_view head) {
  Tokens tokens(head);
  const std::string_view first = tokens.next();
  std::string_view second = tokens.next();
  if (tokens.is_at_edge() && (first == "/" || starts_with(".version", first)) &&
      !contains(second, ".")) {
    return std::nullopt;
  }
  return first == ".version" && consume_number(second) && starts_with(second, ".");
}

PtxModule read_ptx(std::string_view text) {
  return read_declarations(Tokens(text.substr(0, text.find('\0'))));
}

PtxModule read_ptx(Source& source, std::uint64_t most) {
  Pieces pieces(source, most);
  return read_declarations(Tokens(pieces));
}

}  // namespace cuprobe
