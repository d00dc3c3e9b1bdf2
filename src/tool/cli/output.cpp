#include "tool/cli/output.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "tool/console/console.hpp"

namespace cuprobe::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kClearLine = "\r\033[K";

bool wants_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return (no_colour == nullptr || *no_colour == '\0') && is_ansi_terminal(stdout);
}

std::size_t width_of(const std::string& text) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

}  // namespace

void say(const std::string& line) { (void)std::puts(line.c_str()); }

void complain(const std::string& message) {
  (void)std::fflush(stdout);
  (void)std::fprintf(stderr, "cuprobe: %s\n", printable(message).c_str());
}

void complain(const std::vector<Error>& errors) {
  for (const Error& error : errors) complain(to_string(error));
}

Colour colour_of(Concern concern) {
  constexpr std::array kColours{Colour::plain,   Colour::good,    Colour::good,
                                Colour::warning, Colour::warning, Colour::bad};
  return kColours.at(static_cast<std::size_t>(concern));
}

std::string paint(const std::string& text, Colour colour) {
  static const bool wanted = wants_colour();
  if (!wanted || colour == Colour::plain) return text;
  constexpr std::array kCodes{"", "\033[32m", "\033[33m", "\033[1;31m"};
  return kCodes.at(static_cast<std::size_t>(colour)) + text + "\033[0m";
}

void say_table(const std::vector<Row>& rows, const std::string& indent, std::size_t first_right) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(row[i].text));
  }
  for (const Row& row : rows) {
    std::string line = indent;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i].text), ' ');
      const std::string text = paint(row[i].text, row[i].colour);
      line += i >= first_right ? padding + text : text + padding;
      line += "  ";
    }
    say(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string some_of(std::vector<std::string> names, std::size_t shown) {
  if (names.size() <= shown + 1) return listed(names);
  const std::size_t more = names.size() - shown;
  names.resize(shown);
  return listed(names) + " and " + std::to_string(more) + " more";
}

ProgressLine::ProgressLine() : next_draw_(Clock::now() + 500ms) {}

ProgressLine::~ProgressLine() {
  if (drawn_) (void)std::fputs(kClearLine, stderr);
}

Inputs ProgressLine::watching(Inputs inputs) {
  if (!is_ansi_terminal(stderr)) return inputs;
  inputs.progress = [this](const Progress& progress) {
    draw(progress);
    return true;
  };
  return inputs;
}

void ProgressLine::draw(const Progress& progress) {
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + 100ms;
  drawn_ = true;
  const std::string read = progress.bytes > 0 ? ", " + format_bytes(progress.bytes) : "";
  const std::string name = printable(progress.path.substr(progress.path.rfind('/') + 1));
  // Short enough not to wrap, since only one line can be drawn over.
  (void)std::fprintf(stderr, "%sreading: %s%s, %.40s", kClearLine,
                     counted(progress.files, "file").c_str(), read.c_str(), name.c_str());
}

}  // namespace cuprobe::cli
