#include "core/json/node_output.hpp"

#include <functional>
#include <map>
#include <set>

#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kLongestPrefix = 256;
constexpr std::size_t kLongestQuote = 160;
constexpr auto kNoPosition = std::string_view::npos;

/// What shells and launchers say when cuprobe never ran on a node, or never ended. In lower case.
constexpr std::string_view kLaunchFailures[] = {
    "cuprobe: command not found",
    "command not found: cuprobe",
    "cuprobe: not found",
    "cuprobe: no such file",
    "cuprobe: permission denied",
    "cuprobe: error while loading",
    "ssh: connect to host",
    "ssh: could not resolve",
    "permission denied (publickey",
    "host key verification failed",
    "(required by cuprobe)",
    "| unreachable!",
    "node failure",
    "command timeout",
    "connect: timed out",
    "connection timed out",
    "due to time limit",
    ": killed",
    "killed by signal",
    "segmentation fault",
    "illegal instruction",
    "bus error",
    "(core dumped)",
};

/// What launchers put before a node's exit status. cuprobe's own are small, so a large one is the
/// shell's or a signal's.
constexpr std::string_view kBeforeStatus[] = {"exited with exit code ", "exited with error code ",
                                              "| failed | rc="};
constexpr int kLeastForeignStatus = 124;

bool tells_of_failure(std::string_view line) {
  const std::string words = lower(line);
  const auto has_foreign_status = [&](std::string_view before) {
    const std::size_t at = words.find(before);
    if (at == kNoPosition) return false;
    std::string_view status = std::string_view(words).substr(at + before.size());
    return starts_with(status, "-") || consume_number(status) >= kLeastForeignStatus;
  };
  return any(kLaunchFailures, [&](std::string_view failure) { return contains(words, failure); }) ||
         any(kBeforeStatus, has_foreign_status);
}

/// Words before a colon that are not the name of a node, although they look like one.
constexpr std::string_view kSpeakers[] = {
    "srun", "salloc", "sbatch", "slurmstepd", "clush", "mpirun", "mpiexec", "ssh",   "debug1",
    "sudo", "bash",   "sh",     "zsh",        "mesg",  "stty",   "tput",    "stdin", "motd",
    "note", "notice", "info",   "warning",    "error", "hint",   "tip",     "usage"};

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

/// Removes text of the form of `pattern`, in which 9 stands for any digit.
bool consume_form(std::string_view& text, std::string_view pattern) {
  const auto fits = [](char wanted, char c) { return wanted == '9' ? is_digit(c) : wanted == c; };
  if (text.size() < pattern.size() ||
      !std::equal(pattern.begin(), pattern.end(), text.begin(), fits)) {
    return false;
  }
  text.remove_prefix(pattern.size());
  return true;
}

/// Removes "2025-01-31T12:00:00.123Z" or "12:00:00".
bool consume_time(std::string_view& text) {
  std::string_view rest = text;
  if (!consume_form(rest, "9999-99-99T")) consume_form(rest, "9999-99-99 ");
  if (!consume_form(rest, "99:99:99")) return false;
  if (consume_form(rest, ".9") || consume_form(rest, ",9")) {
    rest.remove_prefix(std::min(rest.find_first_not_of("0123456789"), rest.size()));
  }
  for (const std::string_view zone : {"Z", "+99:99", "-99:99", "+9999", "-9999"})
    consume_form(rest, zone);
  text = rest;
  return true;
}

/// Removes the seconds with which a line starts: "1735156800.123 " or "[   0.001]".
void consume_seconds(std::string_view& line) {
  constexpr std::size_t kDigitsOfEpoch = 10;
  std::string_view rest = line;
  const bool in_brackets = consume(rest, "[");
  if (in_brackets) rest = trim(rest);
  const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
  const auto dots = std::count(number.begin(), number.end(), '.');
  const bool is_seconds =
      dots == 1 ? number.size() > 2 : dots == 0 && number.size() >= kDigitsOfEpoch;
  rest.remove_prefix(number.size());
  if (is_seconds && consume(rest, in_brackets ? "]" : " ")) line = rest;
}

/// Removes the times from a line's prefix, since they are what changes from line to line.
std::string without_time(std::string_view line) {
  consume_seconds(line);
  std::string prefix;
  while (!line.empty() && line[0] != '"' && prefix.size() < kLongestPrefix) {
    if (is_digit(line[0]) && consume_time(line)) continue;
    prefix += line[0];
    line.remove_prefix(1);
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
char consume_shape(std::string_view& text) {
  if (!is_in_name(text[0])) {
    const char first = text[0];
    text.remove_prefix(first == ' ' ? text.size() - without_indent(text).size() : 1);
    return first;
  }
  const auto end = std::find_if_not(text.begin(), text.end(), is_in_name);
  const std::string_view word = text.substr(0, static_cast<std::size_t>(end - text.begin()));
  text.remove_prefix(word.size());
  if (includes(kSpeakers, word)) return 'S';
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
    } else if (output == kUnprefixed && gathered_.rest.other_lines++ == 0) {
      gathered_.rest.first_other_line = line.substr(0, kLongestQuote);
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

  bool note_silent_node(std::string_view line, std::size_t number) {
    const std::string name = name_in(consume_similar_prefix(line)).substr(0, kLongestPrefix);
    if (name.empty() && (may_be_json(line) || !tells_of_failure(line))) return false;
    const std::string cause =
        cat("it printed no JSON, only \"", line.substr(0, kLongestQuote), '"');
    SavedNode node{name, number, std::nullopt, Error{ErrorCode::unavailable, "", cause}};
    const auto [place, is_new] = silent_.emplace(name, gathered_.rest.nodes.size());
    if (is_new || name.empty()) {
      gathered_.rest.nodes.push_back(std::move(node));
    } else if (!line.empty()) {
      // A node's last words follow its banner, and are the likeliest to say what went wrong.
      gathered_.rest.nodes[place->second] = std::move(node);
    }
    check_node_count(gathered_.rest.nodes.size());
    return true;
  }

  GatheredOutput gathered_{{NodeOutput()}, {}};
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
    if (has_schema_key(line)) splitter.learn_prefix(without_indent(without_time(line)));
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    splitter.add_line(without_indent(without_time(consume_line(text))), number);
  }
  return splitter.finish();
}

void check_node_count(std::size_t count) {
  if (count <= limits::kSavedNodes) return;
  fail(ErrorCode::over_limit, cat("it has more than ", limits::kSavedNodes, " nodes"));
}

}  // namespace cuprobe
