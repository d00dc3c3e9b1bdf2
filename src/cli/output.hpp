// Text for a terminal.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/cuprobe.hpp>

namespace cuprobe::cli {

/// One line on stdout. What comes from a file must have been through printable().
void say(const std::string& line);
/// One line on stderr.
void complain(const std::string& message);
void complain(const std::vector<Error>& errors);

enum class Colour { plain, good, warning, bad };
/// Coloured only on a terminal, and not under `NO_COLOR`.
std::string paint(const std::string& text, Colour colour);

struct Cell {
  Cell(std::string text = "", Colour colour = Colour::plain)
      : text(std::move(text)), colour(colour) {}
  std::string text;
  Colour colour;
};
using Row = std::vector<Cell>;
/// Aligned columns. Those from `first_right` on are set to the right.
void say_table(const std::vector<Row>& rows, const std::string& indent = "",
               std::size_t first_right = SIZE_MAX);

/// "1 file", "2 files".
std::string counted(std::size_t count, const std::string& noun);

template <class List>
std::string listed(const List& parts, const char* separator = ", ") {
  std::string text;
  for (const auto& part : parts) {
    if (!text.empty()) text += separator;
    if constexpr (std::is_convertible_v<decltype(part), std::string_view>) {
      text += part;
    } else {
      text += to_string(part);
    }
  }
  return text;
}

/// A line on stderr that shows once work takes long, where that is a terminal. Thread-safe.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void start_file(std::string_view path);
  /// Keeps the line alive within a long file.
  void add_bytes(std::size_t bytes);

 private:
  void draw();

  bool enabled_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
  std::size_t files_ = 0;
  std::uint64_t bytes_ = 0;
  std::string path_;
};

}  // namespace cuprobe::cli
