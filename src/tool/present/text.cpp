// A Page as text for a terminal.
#include "core/base/text.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/text.hpp>

#include "core/base/ranges.hpp"
#include "tool/present/page.hpp"

namespace cuprobe {
namespace {

/// The causes after these get only their headlines, so that the first ones stay on the screen.
constexpr std::size_t kMostWholeCauses = 4;

std::string paint(const std::string& text, Colour colour, Colours colours) {
  constexpr std::array kCodes{"", "\033[32m", "\033[33m", "\033[1;31m"};
  if (colours == Colours::off || colour == Colour::plain) return printable(text);
  return cat(kCodes.at(static_cast<std::size_t>(colour)), printable(text), "\033[0m");
}

std::size_t width_of(const std::string& text) {
  const std::string shown = printable(text);
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::count_if(shown.begin(), shown.end(), starts_character));
}

std::string line_of(std::string_view start, const std::string& text) {
  return cat(start, printable(text), '\n');
}

std::string headline_of(const Message& message, Colours colours) {
  constexpr std::array kBySeverity{Colour::bad, Colour::warning, Colour::plain};
  const Colour colour = kBySeverity.at(static_cast<std::size_t>(message.severity));
  return line_of(paint(cat(message.severity, '[', message.id, ']'), colour, colours) + ": ",
                 message.headline);
}

}  // namespace

Finding to_finding(const Message& message) {
  std::vector<std::string> helps = message.more_help;
  if (!message.help.empty()) helps.insert(helps.begin(), message.help);
  return {message.id,       message.severity, message.headline + '.', join(message.evidence, " "),
          join(helps, " "), message.command,  message.package,        message.affects};
}

std::vector<Finding> to_findings(const std::vector<Message>& messages) {
  return mapped(messages, to_finding);
}

std::string to_text(const Message& message, bool is_verbose, Colours colours) {
  std::string text = headline_of(message, colours);
  if (message.severity == Severity::note && !is_verbose) return text;
  for (const std::string& sentence : message.evidence) text += line_of("  ", sentence);
  if (message.command) {
    text += line_of("  help: ", message.help.substr(0, message.help.size() - 1) + ':');
    text += line_of("    ", *message.command);
  } else if (!message.help.empty()) {
    text += line_of("  help: ", message.help);
  }
  for (const std::string& sentence : message.more_help) text += line_of("  help: ", sentence);
  return text;
}

std::string to_text(const Table& rows, Colours colours, std::string_view indent,
                    std::size_t first_right) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(row[i].text));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i].text), ' ');
      const std::string cell = paint(row[i].text, row[i].colour, colours);
      line += (i >= first_right ? padding + cell : cell + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string to_text(const Page& page, Colours colours) {
  std::string text;
  if (!page.answer.empty()) {
    text += line_of(paint(page.status.text, page.status.colour, colours) + ": ", page.answer);
  }
  for (const std::string& line : page.regressions) {
    text += line_of(paint("worse", Colour::bad, colours) + ": ", line);
  }
  for (std::size_t i = 0; i < page.causes.size(); ++i) {
    const bool is_whole = page.is_verbose || i < kMostWholeCauses;
    text += is_whole ? to_text(page.causes[i], page.is_verbose, colours)
                     : headline_of(page.causes[i], colours);
  }
  for (const std::string& line : page.details) text += line_of("", line);
  if (!page.packages.empty()) text += '\n' + to_text(page.packages, colours, "  ");
  if (!page.gpus.empty()) text += '\n' + to_text(page.gpus, colours, "  ");
  if (!page.verdicts.empty()) {
    text += cat('\n', page.place.empty() ? "" : line_of("In ", page.place + ':'),
                to_text(page.verdicts, colours), '\n');
  }
  if (!page.sizes.empty()) text += '\n' + to_text(page.sizes, colours, "", 1);
  for (const std::string& note : page.notes) text += line_of("", note);
  return page.summary.empty() ? text : text + line_of("", page.summary);
}

}  // namespace cuprobe
