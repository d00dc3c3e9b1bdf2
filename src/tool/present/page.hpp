// What a command tells, in words and in order, but not yet as text or as Markdown.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/result.hpp>

namespace cuprobe {

/// One cause. Its strings are as they came from files, and are made safe when they are written.
struct Message {
  std::string id{};
  Severity severity = Severity::note;
  std::string headline{};               ///< Short, and without a full stop.
  std::vector<std::string> evidence{};  ///< Whole sentences, as are the helps.
  std::string help{};
  std::optional<std::string> command{};  ///< Carries `help` out.
  std::vector<std::string> more_help{};  ///< What else to know, and other ways out.
  std::optional<std::string> package{};
  std::vector<std::string> affects{};
};

/// The same as a record of the API.
Finding to_finding(const Message& message);
std::vector<Finding> to_findings(const std::vector<Message>& messages);

enum class Colour { plain, good, warning, bad };

struct Cell {
  Cell(std::string text = "", Colour colour = Colour::plain)
      : text(std::move(text)), colour(colour) {}
  std::string text;
  Colour colour;
};
using Row = std::vector<Cell>;
using Table = std::vector<Row>;

struct Page {
  Cell status;           ///< "Passed", "Did not pass" and so on.
  std::string answer{};  ///< The first line, after the status. Empty where the first cause is that.
  std::vector<std::string> regressions{};
  std::vector<Message> causes{};
  std::vector<std::string> details{};
  Table packages{};
  Table gpus{};
  std::string place{};  ///< What the names of the files in `verdicts` start with.
  Table verdicts{};
  Table sizes{};
  std::vector<std::string> notes{};
  std::string summary{};    ///< The last line.
  bool is_verbose = false;  ///< Otherwise a note is only its headline.
};

struct PageOptions {
  bool is_verbose = false;
  bool has_verdict_table = false;
  std::string environment{};  ///< Why the input is the one that was checked, where none was named.
};

enum class Colours { off, on };

/// Each line ends in a newline.
std::string to_text(const Page& page, Colours colours = Colours::off);
std::string to_text(const Message& message, bool is_verbose, Colours colours = Colours::off);
/// Aligned columns. Those from `first_right` on are set to the right.
std::string to_text(const Table& rows, Colours colours = Colours::off, std::string_view indent = "",
                    std::size_t first_right = SIZE_MAX);

std::string to_markdown(const Page& page, const std::vector<Error>& errors);

}  // namespace cuprobe
