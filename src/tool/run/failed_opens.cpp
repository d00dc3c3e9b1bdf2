// Takes the dynamic linker's errors apart, and drops those that did not matter.
#include "tool/run/failed_opens.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"
#include "tool/base/location.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/inventory/host_file.hpp"

namespace cuprobe {
namespace {

/// Each takes a look at its user's file.
constexpr std::size_t kMostFailedOpens = 64;

/// CuPy, for one, asks for cuTENSOR at every start, and does without.
bool is_often_tried(std::string_view name) {
  const NvidiaLibrary* library = find_cuda_library(name);
  return library != nullptr && library->product != "cuDNN" &&
         (library->release == NvidiaLibrary::Release::add_on ||
          library->use > LibraryUse::essential);
}

/// The same for each version of a library, and for each build of a plug-in within one folder.
std::string family_of(std::string_view path, bool with_folder) {
  if (find_nvidia_library(path) != nullptr) return std::string(stem_of(path));
  std::string family = with_folder ? real_path(folder_of(path)).value_or("") : "";
  for (const char c : file_name(path)) family.append(is_digit(c) || c == '.' ? 0 : 1, c);
  return family;
}

bool is_path_of_file(const std::string& name) {
  return contains(name, "/") && is_regular_file(name);
}

FailedOpen take_apart(const Opening& opening, const WatchedProcess& process) {
  constexpr std::string_view kUndefined = "undefined symbol: ";
  FailedOpen failed{opening, &process, std::string(file_at_fault(opening.error)), "", false, {}};
  if (const std::size_t at = opening.error.find(kUndefined); at != std::string::npos) {
    failed.symbol = split(opening.error.c_str() + at + kUndefined.size(), ',')[0];
  }
  failed.is_absent = failed.symbol.empty() && !is_path_of_file(failed.culprit);
  std::string user = opens_for_others(file_name(opening.caller)) ? process.program : opening.caller;
  if (is_path_of_file(opening.name)) user = opening.name;
  if (!failed.symbol.empty()) user = failed.culprit;
  if (user == opening.name || user == failed.culprit) {
    failed.user = read_host_file(user).value_or(HostFile());
  }
  failed.user.location = Location(user);
  failed.is_certain =
      !is_often_tried(opening.name) &&
      (is_for_gpus(opening.name) || is_for_gpus(failed.culprit) || is_torch_symbol(failed.symbol) ||
       library_of_symbol(failed.symbol) != nullptr);
  return failed;
}

bool concerns_gpus(const FailedOpen& failed) {
  // The driver does without its other libraries, or gives an error of its own.
  if (is_driver_library(failed.caller) ||
      (is_driver_library(failed.name) && !is_libcuda(failed.name))) {
    return false;
  }
  return failed.is_certain || is_for_gpus(failed.name) ||
         contains(file_name(failed.name), "cuda") || any(failed.user.linkage.needed, is_for_gpus);
}

}  // namespace

bool is_for_gpus(std::string_view path) {
  const std::string_view name = file_name(path);
  return find_cuda_library(name) != nullptr || is_libcuda(name) || is_framework_library(name);
}

const std::string* loaded_version_of(const std::string& name, const WatchedProcess& process) {
  const bool is_file = is_path_of_file(name);
  const std::string family = family_of(name, is_file);
  const auto is_kin = [&](const std::string& other) { return family_of(other, is_file) == family; };
  return find_first(process.libraries, is_kin);
}

std::vector<FailedOpen> failed_opens_in(const Recording& recording) {
  std::vector<std::pair<const Opening*, const WatchedProcess*>> openings;
  for (const auto& [id, process] : recording.processes) {
    for (const Opening& opening : process.failed_opens) openings.emplace_back(&opening, &process);
  }
  std::stable_sort(openings.begin(), openings.end(),
                   [](const auto& a, const auto& b) { return a.first->when > b.first->when; });
  std::vector<FailedOpen> found;
  std::set<std::string> told;
  for (const auto& [opening, process] : openings) {
    if (found.size() == kMostFailedOpens) break;
    FailedOpen failed = take_apart(*opening, *process);
    if (!concerns_gpus(failed) || loaded_version_of(failed.name, *process) != nullptr) continue;
    const std::string what = failed.is_absent
                                 ? cat(failed.user.location, ' ', family_of(failed.culprit, false))
                                 : failed.error;
    if (told.insert(what).second) found.push_back(std::move(failed));
  }
  return found;
}

}  // namespace cuprobe
