// Reads lists of GPUs with their drivers, and files of saved machines.
#include "tool/inventory/fleet.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/catalog.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/saved.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/driver/jit_settings.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/inventory/progress.hpp"
#include "tool/inventory/walk.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {
namespace {

template <class T>
std::vector<T> parse_lists(const std::vector<std::string>& lists,
                           Result<std::vector<T>> (*parse)(std::string_view)) {
  std::vector<T> values;
  for (const std::string& list : lists) {
    const Result<std::vector<T>> some = parse(list);
    if (!some) fail(some.error().code, some.error().cause);
    values.insert(values.end(), some->begin(), some->end());
  }
  return values;
}

void add_saved(const std::string& path, const std::vector<CudaVersion>& drivers, Fleet& fleet) {
  // Pipes are welcome here, for `<(ssh node cuprobe devices --json)`. The library refuses what is
  // past its limit.
  const auto text = guarded("", [&] { return read_up_to(limits::kSavedBytes, open_stream(path)); });
  const Result<SavedMachines> saved = text ? read_saved_machines(*text) : text.error();
  if (!saved) return fleet.errors.push_back({saved.error().code, path, saved.error().cause});
  for (const SavedNode& node : saved->nodes) {
    // A file's only node needs no name.
    const MachineSource source{path, node.name, saved->nodes.size() > 1 ? node.line : 0};
    if (node.machine) {
      add_machine(*node.machine, source, drivers, fleet);
      continue;
    }
    std::string place = source.line > 0 ? cat("the node at line ", node.line, ": ") : "";
    if (!node.name.empty()) place = cat("node ", node.name, ": ");
    fleet.errors.push_back({node.error->code, path, place + node.error->cause});
  }
  if (saved->other_lines > 0) {
    fleet.other_text.push_back({path, saved->other_lines, saved->first_other_line});
  }
}

void add_column(Column column, Fleet& fleet) {
  Column* twin = find_first(fleet.columns, [&](const Column& other) {
    return other.device && other.label == column.label &&
           other.platform.gpu == column.platform.gpu &&
           other.platform.driver == column.platform.driver &&
           other.device->compute_mode == column.device->compute_mode;
  });
  if (twin == nullptr) return fleet.columns.push_back(std::move(column));
  ++twin->gpu_count;
  if (twin->platform.module_loading != column.platform.module_loading) {
    twin->platform.module_loading.reset();
  }
}

constexpr std::string_view kSeparators = ",;\n";
constexpr std::string_view kSpaces = " \t\r";
/// The longest name of a GPU or a driver has fewer.
constexpr int kMostWordsInName = 12;

bool has_a_name(std::string_view list) {
  return any(list, [](char c) { return is_letter(c) || is_digit(c); });
}

void add_named(std::string_view list, const std::vector<CudaVersion>& drivers, Fleet& fleet) {
  for (const NamedGpu& gpu : parse_lists({std::string(list)}, parse_gpus)) {
    Column column{gpu.label, {gpu.capability, {}, false, {}, jit_settings_from_environment()}, {}};
    if (drivers.empty()) fleet.columns.push_back(column);
    for (const CudaVersion driver : drivers) {
      column.platform.driver = driver;
      fleet.columns.push_back(column);
    }
  }
}

/// Where the last GPU of "T4 RTX 4090" starts. A name may have several words, so a cut counts only
/// if the words on both sides of it are understood.
std::size_t start_of_last_gpu(std::string_view list) {
  const std::size_t first = list.find_last_of(kSeparators) + 1;
  std::size_t cut = list.find_last_not_of(kSpaces);
  for (int words = 0; words < kMostWordsInName; ++words) {
    cut = list.find_last_of(kSpaces, cut);
    if (cut == std::string_view::npos || cut <= first) break;
    if (parse_gpus(list.substr(first, cut - first)) && parse_gpus(list.substr(cut))) return cut;
    cut = list.find_last_not_of(kSpaces, cut);
  }
  return first;
}

/// Where the driver ends in "550 A100@580" and in "JetPack 6.2, T4".
std::size_t end_of_first_driver(std::string_view text) {
  text = text.substr(0, text.find_first_of(kSeparators));
  std::size_t end = 0;
  for (int words = 0; words < kMostWordsInName && end < text.size(); ++words) {
    end = text.find_first_of(kSpaces, text.find_first_not_of(kSpaces, end));
    if (end < text.size() && parse_driver(text.substr(0, end))) return end;
  }
  return text.size();
}

/// Adds a list in which some GPUs may have a driver of their own, as in "T4@550, H100".
void add_list(std::string_view list, const std::vector<CudaVersion>& drivers, Fleet& fleet) {
  if (!contains(list, "@")) return add_named(list, drivers, fleet);
  for (std::size_t at = list.find('@'); at < list.size(); at = list.find('@')) {
    const std::size_t start = start_of_last_gpu(list.substr(0, at));
    const std::string driver(list.substr(at + 1, end_of_first_driver(list.substr(at + 1))));
    if (has_a_name(list.substr(0, start))) add_named(list.substr(0, start), drivers, fleet);
    add_named(list.substr(start, at - start), parse_lists({driver}, parse_drivers), fleet);
    list.remove_prefix(at + 1 + driver.size());
  }
  if (has_a_name(list)) add_named(list, drivers, fleet);
}

}  // namespace

std::vector<CudaVersion> drivers_of(const CheckOptions& options) {
  return parse_lists(options.drivers, parse_drivers);
}

void add_machine(const Machine& machine, const MachineSource& source,
                 const std::vector<CudaVersion>& drivers, Fleet& fleet) {
  if (machine.devices.empty()) {
    const Driver& driver = machine.driver;
    // Such a machine probably has GPUs, and nothing says which.
    const bool is_unknown = driver.state == DriverState::timed_out ||
                            driver.state == DriverState::crashed ||
                            driver.state == DriverState::init_failed;
    fleet.gaps.push_back({source, driver, std::nullopt, is_unknown});
  }
  for (const Device& device : machine.devices) {
    const auto platform = platform_of(device, machine.driver);
    if (!platform) {
      fleet.gaps.push_back({source, machine.driver, device.index, true});
      continue;
    }
    Column column{device.name.empty() ? sm_name(platform->gpu) : device.name, *platform, device};
    if (drivers.empty()) add_column(column, fleet);
    for (const CudaVersion driver : drivers) {
      column.platform.observed = platform->driver == driver;
      column.platform.driver = driver;
      add_column(column, fleet);
    }
  }
}

Fleet named_fleet(const CheckOptions& options) {
  Fleet fleet;
  const std::vector<CudaVersion> drivers = drivers_of(options);
  for (const std::string& list : options.gpus) add_list(list, drivers, fleet);
  Inputs saved;
  saved.paths = options.machine_files;
  FileList list = list_files(saved, Environments::as_folders, ProgressMeter(saved.progress));
  fleet.errors = std::move(list.met.errors);
  if (!options.machine_files.empty() && list.files.empty() && fleet.errors.empty()) {
    fleet.errors.push_back(
        {ErrorCode::unreadable, options.machine_files[0], "it holds no saved machine"});
  }
  for (const FileList::Entry& file : list.files) {
    add_saved(file.path, options.gpus.empty() ? drivers : std::vector<CudaVersion>(), fleet);
  }
  return fleet;
}

}  // namespace cuprobe
