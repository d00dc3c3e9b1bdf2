#include "binary/ptx.hpp"

#include <array>
#include <utility>

#include "arch/spelling.hpp"
#include "support/limits.hpp"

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

bool is_word_part(char c) { return kWordParts[static_cast<unsigned char>(c)]; }

/// Words, strings and single characters, without space and comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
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
      const std::string_view token = next();
      if (token.empty()) return false;
      if (token[0] == open) ++depth;
      if (token[0] == close) --depth;
    }
    return true;
  }

  std::size_t bytes_left() const { return rest_.size(); }

 private:
  void skip_past(std::size_t at, std::size_t length) {
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + length);
  }

  void skip_space() {
    while (!rest_.empty()) {
      if (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r')) {
        rest_.remove_prefix(1);
      } else if (consume(rest_, "//")) {
        skip_past(rest_.find_first_of("\r\n"), 1);
      } else if (consume(rest_, "/*")) {
        skip_past(rest_.find("*/"), 2);
      } else {
        return;
      }
    }
  }

  std::string_view rest_;
};

struct Declaration {
  std::string_view name;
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
    if (token == "(") tokens.skip_group('(', ')');
    const bool is_name = is_word_part(token[0]) && token[0] != '.' && !is_digit(token[0]);
    if (declaration.name.empty() && is_name && tokens.bytes_left() > 0) {
      declaration.name = token.substr(0, limits::kNameBytes);
    }
  }
  return declaration;
}

}  // namespace

std::optional<bool> starts_as_ptx(std::string_view head) {
  Tokens tokens(head);
  const std::string_view first = tokens.next();
  std::string_view second = tokens.next();
  if (tokens.bytes_left() == 0 && (first == "/" || starts_with(".version", first)) &&
      !contains(second, ".")) {
    return std::nullopt;
  }
  return first == ".version" && consume_number(second) && starts_with(second, ".");
}

PtxModule read_ptx(std::string_view text) {
  Tokens tokens(text.substr(0, text.find('\0')));
  PtxModule module;
  module.complete = true;
  Contents& contents = module.contents;
  std::string_view previous;
  for (auto token = tokens.next(); !token.empty(); previous = std::exchange(token, tokens.next())) {
    if (token == ".version") {
      std::string_view number = tokens.next();
      module.version = consume_version<PtxVersion>(number);
    } else if (consume(token, "sm_")) {
      if (!module.target) module.target = consume_target(token, ImageKind::ptx);
    } else if (token == "{") {  // Debug data.
      module.complete = tokens.skip_group('{', '}');
    } else if (token == ".entry" || token == ".func") {
      const std::size_t start = tokens.bytes_left();
      const Declaration function = read_declaration(tokens);
      module.complete = function.complete;
      if (!function.has_body || is_runtime_stand_in(function.name, previous == ".weak")) continue;
      contents.has_code = true;
      if (token == ".func") continue;
      contents.kernels.push_back({std::string(function.name), start - tokens.bytes_left()});
    } else if (token == ".global" || token == ".const") {
      const Declaration variable = read_declaration(tokens);
      module.complete = variable.complete;
      contents.has_code |= previous != ".extern" && !is_header_placeholder(variable.name);
    }
  }
  if (previous == ".visible" || previous == ".weak" || previous == ".extern") {
    module.complete = false;
  }
  return module;
}

}  // namespace cuprobe
