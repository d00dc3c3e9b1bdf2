// Writes answers to stdout, and complaints and progress to stderr.
#include "tool/cli/output.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

#include <cuprobe/text.hpp>

#include "core/base/text.hpp"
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

}  // namespace

void say(const std::string& text) { (void)std::fputs(text.c_str(), stdout); }

void say(const Page& page) { say(to_text(page, wants_colour() ? Colours::on : Colours::off)); }

void complain(const std::string& message) {
  (void)std::fflush(stdout);
  (void)std::fprintf(stderr, "cuprobe: %s\n", printable(message).c_str());
}

void complain(const std::vector<Error>& errors) {
  for (const Error& error : errors) complain(to_string(error));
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
                     count_of(progress.files, "file").c_str(), read.c_str(), name.c_str());
}

}  // namespace cuprobe::cli
