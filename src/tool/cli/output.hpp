// Text for a terminal.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/survey.hpp>

#include "core/base/demangle.hpp"
#include "core/binary/read.hpp"
#include "core/binary/summary.hpp"
#include "core/compat/assess.hpp"
#include "core/driver/device_table.hpp"
#include "core/json/writer.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe::cli {

/// One line on stdout. What comes from a file must have been through printable().
void say(const std::string& line);
/// One line on stderr.
void complain(const std::string& message);
void complain(const std::vector<Error>& errors);

enum class Colour { plain, good, warning, bad };
Colour colour_of(Concern concern);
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

/// The value for a key, in a list that keeps the order in which keys first came.
template <class Key, class Value>
Value& entry_for(const Key& key, std::vector<std::pair<Key, Value>>& list) {
  const auto known =
      std::find_if(list.begin(), list.end(), [&](const auto& each) { return each.first == key; });
  return known != list.end() ? known->second : list.emplace_back(key, Value()).second;
}

/// "a, b and 3 more".
std::string some_of(std::vector<std::string> names, std::size_t shown = 2);

/// A line on stderr that shows once work takes long, where that is a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// The same inputs, with their progress shown on this line.
  Inputs watching(Inputs inputs);

 private:
  void draw(const Progress& progress);

  std::chrono::steady_clock::time_point next_draw_;
  bool drawn_ = false;
};

}  // namespace cuprobe::cli
