// Words the notes of `scan`, `check` and `doctor`.
#include "tool/present/notes.hpp"

#include <set>
#include <string_view>

#include <cuprobe/check.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/names.hpp"
#include "tool/rules/container_runtime.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/rules.hpp"

namespace cuprobe {
namespace {

using Notes = std::vector<std::string>;

std::string note_on(const Exclusion& exclusion) {
  std::vector<std::string> counts;
  if (exclusion.files > 0) counts.push_back(count_of(exclusion.files, "file"));
  if (exclusion.folders > 0) counts.push_back(count_of(exclusion.folders, "folder"));
  if (counts.empty()) return cat("The exclusion '", exclusion.glob, "' matched nothing.");
  return cat("The exclusion '", exclusion.glob, "' left out ", join(counts, " and "), '.');
}

/// One line however many there are, so that they do not bury the answer.
std::string note_on(const std::vector<Error>& unread_data) {
  const Error& first = unread_data.front();
  std::set<std::string_view> files;
  for (const Error& error : unread_data) files.insert(error.path);
  return cat(count_of(files.size(), "data file"), " could not be read and had no say",
             files.size() > 1 ? ", such as " : ": ", first.path, " (", first.cause, ").");
}

std::string note_on(const ListedImage& image) {
  return cat(shown_path(image.path, ""), " is ",
             image.name.empty() ? "an image" : "the image " + image.name,
             image.platform.empty() ? "" : " for " + image.platform, '.');
}

std::string name_of_machine(const MachineSource& source) {
  if (source.file.empty()) return "This machine";
  if (!source.node.empty()) return cat("In ", source.file, ", node ", source.node);
  return source.line > 0 ? cat("In ", source.file, ", the node at line ", source.line)
                         : "The machine in " + source.file;
}

/// An assumed driver is the oldest that the code needs, and an image may ask for a later one.
void add_image_requirements(const Situation& situation, Notes& notes) {
  if (!any(situation.columns, [](const Column& column) { return !column.platform.driver; })) return;
  for (const ContainerImage& image : situation.survey.images) {
    for (const ImageRequirement& requirement : requirements_of(image)) {
      notes.push_back(cat("Whatever its code needs, ",
                          image.name.empty() ? shown_path(image.path(), "") : image.name,
                          " starts only where ", requirement.clauses[0],
                          requirement.clauses.size() > 1 ? " or another clause" : "", " of ",
                          requirement.variable, " holds. Name a driver to have that checked."));
    }
  }
}

/// Outside an image the code may be meant to be built again, so this is no finding.
void add_other_processor(const Situation& situation, Notes& notes) {
  std::set<std::string_view> built_for;
  for (const SurveyedFile& file : situation.survey.files) {
    if (file.is_input && file.linkage.machine == kEmX86_64) built_for.insert("amd64");
    if (file.is_input && file.linkage.machine == kEmAarch64) built_for.insert("arm64");
  }
  if (built_for.size() != 1 || !situation.survey.images.empty()) return;
  const ColumnList others = situation.columns_where([&](const Column& column) {
    const std::string_view needed = processor_for(column, situation.survey);
    return !needed.empty() && built_for.count(needed) == 0;
  });
  if (others.empty()) return;
  const bool is_arm = built_for.count("arm64") > 0;
  notes.push_back(cat("The host code is for another processor, ", is_arm ? "aarch64" : "x86-64",
                      ", than the ", is_arm ? "x86-64" : "aarch64", " that hosts ",
                      name_of_gpus(others, situation.columns),
                      ": only the device code was judged."));
}

}  // namespace

Notes notes_on(const Remarks& remarks,
               const std::vector<std::string>& compilers_of_unknown_version) {
  Notes notes;
  for (const ListedImage& image : remarks.images) notes.push_back(note_on(image));
  for (const Exclusion& exclusion : remarks.excluded) notes.push_back(note_on(exclusion));
  if (!remarks.unread_data.empty()) notes.push_back(note_on(remarks.unread_data));
  if (!compilers_of_unknown_version.empty()) {
    notes.push_back(join(compilers_of_unknown_version, " and ") +
                    " can compile kernels at run time; the version was not checked.");
  }
  return notes;
}

Notes notes_on(const Fleet& fleet) {
  Notes notes;
  for (const Fleet::Gap& gap : fleet.gaps) {
    const std::string name = name_of_machine(gap.source);
    notes.push_back(
        gap.device
            ? cat(name, " does not give the capability of device ", *gap.device, '.')
            : cat(name,
                  gap.hides_a_gpu ? " could not list its GPUs (" : " has no GPU to check against (",
                  gap.driver.state, ')', gap.driver.reason.empty() ? "" : ": " + gap.driver.reason,
                  '.'));
  }
  for (const Fleet::OtherText& other : fleet.other_text) {
    notes.push_back(cat("Passed over ", count_of(other.lines, "line"), " of other text in ",
                        other.file, ", starting with \"", other.first_line, "\"."));
  }
  return notes;
}

Notes notes_on(const Situation& situation) {
  Notes notes;
  const JitSettings jit =
      situation.columns.empty() ? JitSettings() : situation.columns[0].platform.jit;
  if (jit.forced_by) notes.push_back(*jit.forced_by + " is set, so cubins do not count.");
  if (jit.disabled_by) notes.push_back(*jit.disabled_by + " is set, so PTX does not count.");
  add_image_requirements(situation, notes);
  add_other_processor(situation, notes);
  const auto is_installed_dll = [](const SurveyedFile& file) {
    return file.is_windows && file.environment != nullptr && !file.needs.empty();
  };
  if (any(situation.survey.files, is_installed_dll)) {
    notes.emplace_back(
        "On Windows a DLL anywhere in the environment counts as present. Which copy gets loaded "
        "was not checked.");
  }
  Notes unchecked;
  for (const Distribution* package : extensions_not_compared(situation.survey)) {
    unchecked.push_back(package->name);
  }
  if (!unchecked.empty()) {
    notes.push_back(cat("The symbols of ", first_few(unchecked),
                        " were not compared with PyTorch's, since not all could be read."));
  }
  return notes;
}

std::string note_on(const Dependency& not_found) {
  return cat(not_found.name, ", which ", not_found.needed_by, " needs, was not found.");
}

}  // namespace cuprobe
