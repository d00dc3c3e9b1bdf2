// Turns what was read into the start of a report, and a fleet into a question.
#include "tool/engine/steps.hpp"

#include <set>

#include "core/binary/summary.hpp"
#include "core/driver/jit_settings.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/present/notes.hpp"

namespace cuprobe {

std::vector<std::string> compilers_of_unknown_version(const Inventory& inventory) {
  std::set<std::string> names = inventory.runtime_compilers;
  for (const HostFile& file : inventory.host_files) {
    if (file.compiler) names.erase(to_string(file.compiler->kind));
  }
  return {names.begin(), names.end()};
}

Remarks remarks_on(const Inventory& inventory) {
  Remarks remarks;
  remarks.errors = inventory.errors;
  remarks.files_without_code = inventory.unlisted;
  for (const CodeFile& file : inventory.code) {
    if (!has_device_code(file.binary)) ++remarks.files_without_code;
  }
  remarks.runtime_compilers.assign(inventory.runtime_compilers.begin(),
                                   inventory.runtime_compilers.end());
  remarks.not_found = inventory.not_found;
  for (const auto& [glob, count] : inventory.left_out) {
    remarks.excluded.push_back({glob, count.files, count.folders});
  }
  remarks.unread_data = inventory.unread_data;
  for (const ContainerImage& image : inventory.images) {
    remarks.images.push_back({image.path(), image.name, image.platform()});
  }
  remarks.notes = notes_on(remarks, compilers_of_unknown_version(inventory));
  return remarks;
}

Question question_for(const Fleet& fleet) {
  Question question{fleet.columns};
  question.has_unknown_gpu = fleet.has_unknown_gpu();
  question.cache_disabled_by = jit_cache_disabled_by();
  return question;
}

}  // namespace cuprobe
