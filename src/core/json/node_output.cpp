// One rule serves every launcher: each node's lines have a prefix of their own. A prefix like those
// of the other nodes, under which there is no document, is that of a node that has failed.
#include "core/json/node_output.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kLongestPrefix = 256;
constexpr std::size_t kLongestQuote = 160;
constexpr auto kNoPosition = std::string_view::npos;

/// Removes the first line, whether it ends in LF, CRLF or CR.
std::string_view consume_line(std::string_view& text) {
  const auto end =
      std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line = text.substr(0, static_cast<std::size_t>(end - text.begin()));
  text.remove_prefix(line.size());
  consume(text, "\r");
  consume(text, "\n");
  return line;
}

/// Whether a word is a clock's "12:00:00" or a number of seconds with a fraction. An address such
/// as "10.0.0.2" or "fe80::1" is neither.
bool is_time(std::string_view word) {
  std::string form;
  for (const char c : word) {
    if (!is_digit(c) || !ends_with(form, "9")) form += is_digit(c) ? '9' : c;
  }
  return form == "9.9" || (starts_with(form, "9") && contains(form, "9:9:9"));
}

/// Removes the times from a line's prefix, since they are what changes from line to line. A time
/// ends in a space or a bracket, which tells it from a number in the JSON.
std::string without_times(std::string_view line) {
  std::string prefix;
  while (prefix.size() < kLongestPrefix) {
    // A time in brackets may be padded, as in "[   0.001]".
    const bool in_brackets = starts_with(line, "[");
    const std::size_t end = in_brackets ? line.find(']') : line.find_first_of(" \t");
    if (end == kNoPosition || contains(line.substr(0, end), "\"")) break;
    const std::string_view word = in_brackets ? trim(line.substr(1, end - 1)) : line.substr(0, end);
    if (!is_time(word)) prefix += line.substr(0, end + 1);
    line.remove_prefix(end + 1);
  }
  return prefix.append(line);
}

std::string_view without_indent(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

bool is_in_name(char c) { return is_digit(c) || is_letter(c) || c == '.' || c == '-' || c == '_'; }

bool has_schema_key(std::string_view line) {
  return contains(line, "\"schema\":") || contains(line, "\"schema\" :");
}

/// What stands before the JSON on a line.
std::string_view prefix_of(std::string_view line) {
  const std::size_t start = line.find_first_of("{\"");
  if (start > kLongestPrefix) return {};
  std::string_view prefix = trim(line.substr(0, start));
  if (ends_with(prefix, "[")) prefix = trim(prefix.substr(0, prefix.size() - 1));
  if (prefix.find_first_not_of("}],") == kNoPosition) return {};
  // With the space after it, node1 is not the start of node10.
  const bool needs_space = is_in_name(prefix.back()) && prefix.size() < start;
  return line.substr(0, prefix.size() + (needs_space ? 1 : 0));
}

/// "node7" for "node7:" and for "node7  |".
std::string name_in(std::string_view prefix) {
  const std::string_view name = prefix.substr(0, prefix.find_last_not_of(" \t:|") + 1);
  return std::string(name.empty() ? prefix : name);
}

/// Removes one name, run of spaces or other character, and returns what stands for it in a shape.
/// Prefixes of one launcher have the same shape: "n:" for "node1:" and for "gpu-27:".
char consume_shape(std::string_view& text) {
  if (!is_in_name(text[0])) {
    const char first = text[0];
    text.remove_prefix(first == ' ' ? text.size() - without_indent(text).size() : 1);
    return first;
  }
  const auto end = std::find_if_not(text.begin(), text.end(), is_in_name);
  const std::string_view word = text.substr(0, static_cast<std::size_t>(end - text.begin()));
  text.remove_prefix(word.size());
  if (is_digit(word[0])) return '9';
  if (any(word, is_digit)) return word == lower(word) ? 'n' : 'N';
  return word == lower(word) ? 'w' : 'W';
}

/// Whether a line can be part of a document, as against a message that came between its lines.
bool may_be_json(std::string_view line) {
  const std::size_t other = line.find_first_not_of("[]{},+-.eE0123456789 \t");
  if (other == kNoPosition || line[other] == '"') return true;
  // A document may start behind text that had no line end.
  return ends_with(line, "{") || has_schema_key(line);
}

/// Without a prefix, only its words tell a node's failure from a banner. These are the three cases
/// that docs/reference/gpus.md promises.
bool reports_failure(std::string_view line) {
  const std::string words = lower(line);
  return contains(words, "cuprobe: ") || contains(words, "timed out") ||
         contains(words, ": killed");
}

class Splitter {
 public:
  void learn_prefix(std::string_view line) {
    std::string_view prefix = prefix_of(line);
    if (prefix.empty() || !outputs_.emplace(prefix, gathered_.outputs.size()).second) return;
    gathered_.outputs.push_back({name_in(prefix), {}, {}});
    check_node_count(outputs_.size());
    prefix_sizes_.insert(prefix.size());
    std::string shape;
    while (!prefix.empty()) shape += consume_shape(prefix);
    shapes_.insert(std::move(shape));
  }

  void add_line(std::string_view line, std::size_t number) {
    const std::size_t output = consume_known_prefix(line);
    line = trim(line);
    if (line.empty()) return;
    if (output == kUnprefixed && note_silent_node(line, number)) return;
    if (may_be_json(line)) {
      gathered_.outputs[output].json.append(line) += '\n';
      gathered_.outputs[output].lines.push_back(number);
    } else if (output == kUnprefixed && gathered_.other_lines++ == 0) {
      gathered_.first_other_line = line.substr(0, kLongestQuote);
    }
  }

  GatheredOutput finish() { return std::move(gathered_); }

 private:
  static constexpr std::size_t kUnprefixed = 0;

  std::size_t consume_known_prefix(std::string_view& line) const {
    for (const std::size_t size : prefix_sizes_) {
      const auto found = outputs_.find(line.substr(0, size));
      if (found == outputs_.end()) continue;
      line.remove_prefix(found->first.size());
      return found->second;
    }
    return kUnprefixed;
  }

  /// Removes a prefix that looks like those of the nodes that did print: "node9:" beside "node1:".
  std::string_view consume_similar_prefix(std::string_view& line) const {
    std::string shape;
    std::string_view rest = line;
    while (!shapes_.empty() && !rest.empty() && shape.size() < kLongestPrefix) {
      shape += consume_shape(rest);
      // "https://" and "12:30" are not prefixes.
      const bool goes_on =
          shape.back() == ':' && !rest.empty() && (rest[0] == '/' || is_digit(rest[0]));
      if (goes_on || shapes_.count(shape) == 0) continue;
      const std::string_view prefix = line.substr(0, line.size() - rest.size());
      line = trim(rest);
      return prefix;
    }
    return {};
  }

  /// The node without a document that a launcher's message is about, as "node9" is in
  /// "pdsh@login: node9: command timeout". Empty where there is none.
  std::string node_named_in(std::string_view line) const {
    line = line.substr(0, kLongestPrefix);
    for (std::size_t at = line.find(' '); at != kNoPosition; at = line.find(' ', at + 1)) {
      std::string_view rest = line.substr(at + 1);
      if (consume_known_prefix(rest) != kUnprefixed) return "";
      const std::string_view prefix = consume_similar_prefix(rest);
      // Any message may have a word before a colon, so only a name with a number counts.
      if (any(prefix, is_digit)) return name_in(prefix);
    }
    return "";
  }

  /// False for a line that says nothing of a node.
  bool note_silent_node(std::string_view line, std::size_t number) {
    std::string name = name_in(consume_similar_prefix(line)).substr(0, kLongestPrefix);
    if (name.empty()) {
      if (may_be_json(line)) return false;
      name = node_named_in(line);
      if (name.empty() && !reports_failure(line)) return false;
    }
    std::vector<SilentNode>& nodes = gathered_.silent_nodes;
    const SilentNode node{name, number, std::string(line.substr(0, kLongestQuote))};
    const auto [place, is_new] = silent_.emplace(name, nodes.size());
    if (is_new || name.empty()) {
      nodes.push_back(node);
    } else if (!line.empty()) {
      // A node's last words follow its banner, and are the likeliest to say what went wrong.
      nodes[place->second] = node;
    }
    check_node_count(nodes.size());
    return true;
  }

  GatheredOutput gathered_{{NodeOutput()}, {}, 0, ""};
  std::map<std::string, std::size_t, std::less<>> outputs_;  ///< Indices, by prefix.
  std::map<std::string, std::size_t> silent_;                ///< Indices, by name.
  std::set<std::size_t, std::greater<>> prefix_sizes_;
  std::set<std::string> shapes_;
};

}  // namespace

GatheredOutput split_by_node(std::string_view text) {
  Splitter splitter;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = consume_line(rest);
    if (has_schema_key(line)) splitter.learn_prefix(without_indent(without_times(line)));
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    splitter.add_line(without_indent(without_times(consume_line(text))), number);
  }
  return splitter.finish();
}

void check_node_count(std::size_t count) {
  if (count <= limits::kSavedNodes) return;
  fail(ErrorCode::over_limit, cat("it has more than ", limits::kSavedNodes, " nodes"));
}

}  // namespace cuprobe
