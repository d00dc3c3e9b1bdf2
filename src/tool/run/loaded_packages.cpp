// Finds the environments behind a run, and the faults in them that the run can have met.
#include "tool/run/loaded_packages.hpp"

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <cuprobe/doctor.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/names.hpp"
#include "tool/base/requirement.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/inventory/import_path.hpp"
#include "tool/run/failed_opens.hpp"

namespace cuprobe {
namespace {

/// The files that the processes had loaded, with the links of their folders resolved.
std::set<std::string> loaded_files(const Recording& recording) {
  std::set<std::string> files;
  for (const auto& [id, process] : recording.processes) {
    for (const std::string& path : process.libraries) {
      const auto folder = is_absolute(path) ? real_path(folder_of(path)) : std::nullopt;
      if (folder) files.insert(cat(*folder, '/', file_name(path)));
    }
  }
  return files;
}

/// The outermost `site-packages` above a file.
std::optional<std::string> packages_above(const std::string& file) {
  std::optional<std::string> found;
  for (std::string folder = folder_of(file); lies_in_python_packages(folder);
       folder = folder_of(folder)) {
    found = folder;
  }
  return found;
}

/// Whether the path has a folder of a package that people use for its GPU support, such as jaxlib.
bool is_of_a_framework(std::string_view path) {
  return any(split(path, '/'), [](std::string_view folder) {
    const CpuBuild* build = find_cpu_build(normal_name(folder));
    return build != nullptr && build->is_framework;
  });
}

}  // namespace

Inputs inputs_behind(const Recording& recording) {
  Inputs inputs;
  for (const std::string& file : loaded_files(recording)) {
    const auto packages = packages_above(file);
    if (is_driver_library(file) ||
        !(is_for_gpus(file) || (packages && is_of_a_framework(file.substr(packages->size()))))) {
      continue;
    }
    insert_sorted(inputs.paths, packages.value_or(file));
  }
  for (const Load& load : recording.loads) {
    if (const auto packages = packages_above(real_path(load.file).value_or(""))) {
      insert_sorted(inputs.paths, *packages);
    }
  }
  return inputs;
}

void keep_what_bears_on_run(Diagnostics& diagnostics, const Situation& situation,
                            const Recording& recording, const RunReport& report) {
  const std::set<std::string> files = loaded_files(recording);
  const auto was_loaded = [&](const Distribution* package) {
    return package != nullptr && any(package->libraries, [&](const ListedLibrary& library) {
             return files.count(package->real_root + library.path) > 0;
           });
  };
  const auto had_a_failed_load = [&](const Distribution& package) {
    return any(report.modules, [&](const LoadedCode& code) {
      return code.package == package.name && code.loads.fails > 0;
    });
  };
  const auto bears_on_run = [&](const Diagnostic& each) {
    if (each.severity != Severity::error) return false;
    if (const auto* mismatch = each.as<CompilerMismatch>()) {
      const SurveyedFile& compiler = *mismatch->use.file;
      // Triton starts its ptxas as a program.
      return was_loaded(mismatch->use.in_triton != nullptr ? mismatch->use.in_triton->owner
                                                           : nullptr) ||

             any(files, [&](const std::string& file) {
               return real_path(file) == real_path(compiler.location.text());
             });
    }
    if (const auto* add_on = each.as<BuiltForOtherFramework>()) {
      // A plug-in that its host turns down is never loaded. An add-on that failed to load left an
      // event.
      return add_on->sign == BuiltForOtherFramework::Sign::other_release
                 ? was_loaded(add_on->framework)
                 : was_loaded(each.package);
    }
    // What was seen to load needs no forecast.
    if (each.as<PackageTrouble>() != nullptr) {
      return had_a_failed_load(*each.package) ||
             ((report.modules.empty() || !report.blind_spots.empty()) &&
              was_loaded(situation.relations.answerable_for(each.package)));
    }
    if (const auto* overwritten = each.as<GpuBuildOverwritten>()) {
      return was_loaded(overwritten->file->owner);
    }
    return each.is_any_of<CpuOnlyBuild, NoBuildForThisCuda>() && was_loaded(each.package);
  };
  remove_where(diagnostics, [&](const Diagnostic& each) { return !bears_on_run(each); });
}

}  // namespace cuprobe
