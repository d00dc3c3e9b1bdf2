// Reads a GPU's market and its host's processor from its name.
#include "tool/rules/gpus.hpp"

#include <cuprobe/version.hpp>

#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/gpus.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/glob.hpp"

namespace cuprobe {
namespace {

/// These share a board with their Arm processor, as the Jetsons do. A card fits either kind of
/// host.
constexpr std::string_view kWithGrace[] = {"GH200", "GB200", "GB300", "VR200"};
constexpr Capability kGb10{12, 1};

std::string name_of_gpu(const Column& column) {
  return column.device ? column.device->name : column.label;
}

}  // namespace

std::string_view processor_for(const Column& column, const Survey& survey) {
  if (survey.is_local) return kProcessor == "aarch64" ? "arm64" : "amd64";
  const bool is_arm =
      is_jetson(column.platform.gpu) || column.platform.gpu == kGb10 ||
      any(kWithGrace, [&](std::string_view name) { return contains(name_of_gpu(column), name); });
  return is_arm ? "arm64" : "";
}

std::string subject_of(const Column& column) {
  std::string gpu = sm_name(column.platform.gpu);
  // A real machine's driver gets updated, and the fault is still the same.
  if (!column.platform.driver || column.device) return gpu;
  return cat(gpu, " with driver ", *column.platform.driver);
}

bool is_geforce(const Column& column) {
  return is_one_of("*GeForce* GTX* RTX??050* RTX??060* RTX??070* RTX??080* RTX??090*",
                   name_of_gpu(column));
}

bool can_use_compat(const Column& column) {
  if (is_data_centre_gpu(column.device ? column.device->name : column.label)) return true;
  // For a bare capability, or a name that we do not know.
  const Capability gpu = column.platform.gpu;
  const auto is_for = [&](Market market) {
    return any(known_products(),
               [&](const Product& p) { return p.capability == gpu && p.market == market; });
  };
  return is_for(Market::data_centre) && !is_for(Market::other);
}

bool is_likely_served_by_compat(const Column& column) {
  return can_use_compat(column) ||
         is_one_of("*Quadro?RTX* *RTX?A* *RTX?PRO* *Ada*", name_of_gpu(column));
}

const CompatLibrary* compat_for(const Location& file, const Column& column, const Survey& survey) {
  const auto& driver = column.platform.driver;
  if (!driver) return nullptr;
  return find_first(survey.compat_libraries, [&](const CompatLibrary& library) {
    return file.lies_in(library.file->location.top()) && library.version > *driver &&
           includes(library.file->compat_branches, driver_release(*driver));
  });
}

Platform platform_for(const Location& file, const Column& column, const Survey& survey) {
  Platform platform = column.platform;
  const CompatLibrary* library = compat_for(file, column, survey);
  const bool knows_gpu = platform.observed || platform.driver >= earliest_driver_for(platform.gpu);
  if (library != nullptr && knows_gpu && is_likely_served_by_compat(column)) {
    platform.driver = library->version;
  }
  return platform;
}

}  // namespace cuprobe
