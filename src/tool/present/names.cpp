// Keeps names short, and in the words that their owners use.
#include "tool/present/names.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include <cuprobe/check.hpp>

#include "core/base/demangle.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/selection.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {

std::string shown_path(std::string_view path, std::string_view working_folder) {
  if (path == "-") return "standard input";
  std::string_view rest = path;
  const bool is_below = working_folder.size() > 1 && consume(rest, working_folder);
  return is_below ? (rest.empty() ? "." : std::string(rest)) : std::string(path);
}

std::string name_of_file(const Location& location, const Ownership& ownership,
                         const Survey& survey) {
  return ownership.owner != nullptr ? ownership.path_in_package
                                    : shown_path(location.text(), survey);
}

std::string short_path(std::string_view path, const Survey& survey) {
  constexpr std::size_t kLongest = 48;
  std::string shown = shown_path(path, survey);
  if (shown.size() <= kLongest && !is_absolute(shown)) return shown;
  const std::string_view name = file_name(shown);
  return name.size() <= kLongest ? std::string(name)
                                 : cat("...", name.substr(name.size() - kLongest));
}

std::string subject_for(const Distribution& package, const Situation& situation) {
  const Distribution* requested = situation.relations.requested_for(&package);
  return requested != nullptr ? cat(package.title(), " (for ", requested->name, ')')
                              : package.title();
}

std::string subject_for(const SurveyedFile& file, const Situation& situation) {
  if (file.owner == nullptr) return short_path(file.location.text(), situation.survey);
  return subject_for(*situation.relations.answerable_for(file.owner), situation);
}

std::string name_of_gpus(const ColumnList& places, const Columns& columns) {
  constexpr std::size_t kLongestList = 44;
  std::vector<std::string> labels;
  for (const std::size_t place : places) {
    if (!includes(labels, columns[place].label)) labels.push_back(columns[place].label);
  }
  std::size_t shown = labels.size();
  while (shown > 1 && first_few(labels, shown).size() > kLongestList) --shown;
  return "the " + first_few(labels, shown);
}

std::string name_of_column(std::size_t place, const Columns& columns) {
  const Column& own = columns[place];
  const auto& driver = own.platform.driver;
  const bool is_shared = any(columns, [&](const Column& other) {
    return other.label == own.label && other.platform.driver != driver;
  });
  return is_shared && driver
             ? cat(own.label, " with driver ", driver_number(*driver, own.platform.gpu))
             : own.label;
}

std::string driver_number(CudaVersion version, Capability gpu) {
  const auto release = is_jetson(gpu) ? std::nullopt : driver_release(version);
  return release ? cat(*release) : cat("CUDA ", version);
}

std::string name_of_driver(CudaVersion version, Capability gpu) {
  if (version == kUnlistedDriver) return cat("a driver for a CUDA after ", newest_known_cuda());
  if (is_jetson(gpu)) return cat("a JetPack with CUDA ", version);
  return cat(driver_release(version) ? "NVIDIA driver " : "a driver for ",
             driver_number(version, gpu));
}

std::string drivers_at_hand(const ColumnList& places, const Situation& situation) {
  std::map<CudaVersion, std::string> by_version;
  std::set<std::string> labels;
  for (const std::size_t place : places) {
    const Column& column = situation.columns[place];
    const auto& driver = column.platform.driver;
    if (driver) by_version[*driver] = driver_number(*driver, column.platform.gpu);
    labels.insert(column.label);
  }
  const auto numbers = mapped(by_version, [](const auto& each) { return each.second; });
  const Column& first = situation.columns[places[0]];
  if (situation.survey.is_local && first.platform.observed) {
    return "this machine has " + join(numbers, " or ");
  }
  return cat(
      name_of_gpus(places, situation.columns), labels.size() > 1 ? " have " : " has ",
      numbers.size() > 2 ? cat(numbers.front(), " to ", numbers.back()) : join(numbers, " or "));
}

std::string readable_symbol(const std::string& symbol) {
  std::string_view rest = symbol;
  if (!consume(rest, "?")) return demangle(symbol);
  // "?f@cuda@c10@@YAXH@Z" is c10::cuda::f. Templates and operators have codes that stay unread.
  std::vector<std::string_view> names = split(rest.substr(0, rest.find("@@")), '@');
  if (any(names, [](std::string_view name) { return name.empty() || name[0] < 'A'; })) {
    return symbol;
  }
  std::reverse(names.begin(), names.end());
  return join(names, "::");
}

std::string as_sentence(std::string words) {
  // A name such as sm_90 or libcuda keeps its spelling.
  const std::string first = words.substr(0, words.find_first_of(" ,"));
  const bool is_name =
      !std::all_of(first.begin(), first.end(), is_letter) || starts_with(first, "lib");
  if (!is_name && !first.empty() && first == lower(first)) {
    words[0] = static_cast<char>(words[0] - 'a' + 'A');
  }
  return ends_with(words, ".") ? words : words + '.';
}

}  // namespace cuprobe
