// A Page as Markdown, for a pull request or a job's summary.
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"
#include "tool/present/page.hpp"

namespace cuprobe {
namespace {

bool is_word(const std::string& text, std::size_t at) {
  return at < text.size() && (is_letter(text[at]) || is_digit(text[at]));
}

/// A name from a file must not become a link, an image, a mention, HTML or another cell.
std::string escaped(const std::string& raw) {
  const std::string text = printable(raw);
  constexpr std::string_view kMarkup = "\\`*[]|~#$!";
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_emphasis = c == '_' && !(is_word(text, i - 1) && is_word(text, i + 1));
    const bool starts_link = text.compare(i, 3, "://") == 0 ||
                             (c == '.' && i >= 3 && text.compare(i - 3, 3, "www") == 0);
    const bool starts_list = i == 0 && (text.rfind("- ", 0) == 0 || text.rfind("+ ", 0) == 0);
    if (c == '<') {
      out += "&lt;";
    } else if (c == '>') {
      out += "&gt;";
    } else if (c == '&') {
      out += "&amp;";
    } else if (c == '@') {
      out += "@&#8203;";  // A backslash does not stop a mention, and a zero-width space does.
    } else {
      if (is_emphasis || starts_link || starts_list || kMarkup.find(c) < kMarkup.size()) {
        out += '\\';
      }
      out += c;
    }
  }
  return out;
}

/// A command is to be copied, so it stands as it is, within a fence that nothing in it can close.
std::string fenced(const std::string& command) {
  std::string fence = "```";
  while (contains(command, fence)) fence += '`';
  return cat("    ", fence, "sh\n    ", printable(command), "\n    ", fence, '\n');
}

std::string markdown_of(const Table& rows) {
  std::string text;
  for (const Row& row : rows) {
    text += &row == rows.data() ? "\n|" : "|";
    for (std::size_t i = 0; i < rows[0].size(); ++i) {
      const Cell cell = i < row.size() ? row[i] : Cell();
      const char* emphasis = cell.colour == Colour::bad ? "**" : "";
      text += cat(' ', emphasis, escaped(cell.text), emphasis, " |");
    }
    text += '\n';
    if (&row == rows.data()) {
      text += cat('|', join(std::vector<std::string>(row.size(), "---|"), ""), '\n');
    }
  }
  return text;
}

std::string markdown_of(const Message& message, bool is_verbose) {
  std::string text =
      cat("- **", message.severity, "** `", message.id, "`: ", escaped(message.headline), '\n');
  if (message.severity == Severity::note && !is_verbose) return text;
  for (const std::string& sentence : message.evidence) text += cat("  - ", escaped(sentence), '\n');
  if (!message.help.empty()) text += cat("  - Help: ", escaped(message.help), '\n');
  if (message.command) text += fenced(*message.command);
  for (const std::string& sentence : message.more_help) {
    text += cat("  - Help: ", escaped(sentence), '\n');
  }
  return text;
}

}  // namespace

std::string to_markdown(const Page& page, const std::vector<Error>& errors) {
  std::string text = cat("### cuprobe: ", page.status.text, "\n\n");
  const auto add_item = [&](std::string_view label, const std::string& words) {
    text += cat("- ", label, escaped(words), '\n');
  };
  if (!page.answer.empty()) add_item("", page.answer);
  for (const Error& error : errors) add_item("**Could not be read:** ", to_string(error));
  for (const std::string& line : page.regressions) add_item("**Worse:** ", line);
  for (const Message& cause : page.causes) text += markdown_of(cause, page.is_verbose);
  for (const std::string& line : page.details) add_item("", std::string(trim(line)));
  if (!page.place.empty()) text += cat("\nIn ", escaped(page.place), ":\n");
  text += markdown_of(page.verdicts) + markdown_of(page.sizes) + '\n';
  for (const std::string& note : page.notes) add_item("", note);
  add_item("", page.summary);
  return text;
}

}  // namespace cuprobe
