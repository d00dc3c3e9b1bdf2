// Whether a container of an image starts, which libcuda it gets, and whether its host can run it.
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>

#include "core/base/ranges.hpp"
#include "core/doctor/findings.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/survey.hpp"
#include "tool/rules/container_runtime.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

bool is_built_for(const ContainerImage& image, std::string_view processor) {
  return processor.empty() || image.architecture.empty() || image.architecture == processor;
}

void check_requirements(const ContainerImage& image, const Situation& situation,
                        Diagnostics& found) {
  for (const ImageRequirement& requirement : requirements_of(image)) {
    const ColumnList refusing = situation.columns_where([&](const Column& column) {
      return column.platform.driver &&
             is_built_for(image, processor_for(column, situation.survey)) &&
             !may_meet(requirement, column);
    });
    if (refusing.empty()) continue;
    found.push_back({FindingId::image_needs_newer_driver,
                     requirement.is_implied ? Severity::warning : Severity::error,
                     ImageNeedsNewerDriver{&image, requirement}, nullptr, refusing});
  }
}

void check_compat(const CompatLibrary& library, const Situation& situation, Diagnostics& found) {
  const Location top = library.file->location.top();
  const auto add = [&](ImageUsesCompat::Outcome outcome, Severity severity, auto applies) {
    const ColumnList columns = situation.columns_where(applies);
    if (columns.empty()) return;
    found.push_back({FindingId::image_uses_compat, severity, ImageUsesCompat{&library, outcome},
                     nullptr, columns});
  };
  const auto gets_it = [&](const Column& column) {
    return compat_for(top, column, situation.survey) == &library;
  };
  add(ImageUsesCompat::Outcome::serves, Severity::note,
      [&](const Column& column) { return gets_it(column) && is_likely_served_by_compat(column); });
  add(ImageUsesCompat::Outcome::refuses_gpu, Severity::warning,
      [&](const Column& column) { return gets_it(column) && is_geforce(column); });
  add(ImageUsesCompat::Outcome::older_than_driver, Severity::warning, [&](const Column& column) {
    return library.is_always_used && column.platform.driver > library.version;
  });
}

void check_processors(const Situation& situation, Diagnostics& found) {
  // The platforms of one image share its name, and the file that holds them.
  std::map<std::pair<std::string_view, std::string>, std::vector<const ContainerImage*>> platforms;
  for (const ContainerImage& image : situation.survey.images) {
    platforms[{image.top.file_on_disk(), image.name}].push_back(&image);
  }
  for (const auto& entry : platforms) {
    const std::vector<const ContainerImage*>& images = entry.second;
    const ColumnList unserved = situation.columns_where([&](const Column& column) {
      const std::string_view processor = processor_for(column, situation.survey);
      return !any(images,
                  [&](const ContainerImage* image) { return is_built_for(*image, processor); });
    });
    if (unserved.empty()) continue;
    const std::string_view processor =
        processor_for(situation.columns[unserved[0]], situation.survey);
    found.push_back({FindingId::image_for_other_processor, Severity::error,
                     ImageForOtherProcessor{images[0], processor}, nullptr, unserved});
  }
}

}  // namespace

Diagnostics check_images(const Situation& situation) {
  Diagnostics found;
  for (const ContainerImage& image : situation.survey.images) {
    check_requirements(image, situation, found);
  }
  for (const CompatLibrary& library : situation.survey.compat_libraries) {
    check_compat(library, situation, found);
  }
  check_processors(situation, found);
  return found;
}

}  // namespace cuprobe
