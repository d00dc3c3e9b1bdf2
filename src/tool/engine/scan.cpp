// scan(): reads, and judges nothing.
#include <utility>

#include <cuprobe/inputs.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/scan.hpp>

#include "core/base/failure.hpp"
#include "tool/engine/steps.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/present/notes.hpp"

namespace cuprobe {

Result<ScanReport> scan(const Inputs& inputs) {
  return guarded("", [&] {
    Inventory inventory = read_inputs(inputs);
    ScanReport report{{}, remarks_on(inventory)};
    for (const Dependency& dependency : inventory.not_found) {
      report.remarks.notes.push_back(note_on(dependency));
    }
    for (CodeFile& file : inventory.code) report.files.push_back(std::move(file.binary));
    return report;
  });
}

}  // namespace cuprobe
