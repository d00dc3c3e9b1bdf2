// The steps that several commands share.
#pragma once

#include <future>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/probe.hpp>

#include "core/base/ranges.hpp"
#include "core/doctor/findings.hpp"
#include "core/doctor/rules.hpp"
#include "tool/facts/fleet.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/progress.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// Does `work` while a child process waits for `cuInit`. Without a thread, one follows the other.
template <class Probe, class Work>
auto while_probing(Probe probe, Work work) {
  std::future<decltype(probe())> probed = start_or_defer(probe);
  auto done = work();
  return std::pair(probed.get(), std::move(done));
}

/// What was met beside the files with device code.
Remarks remarks_on(const Inventory& inventory);

/// The run-time compilers that some file needs, and that were not read.
std::vector<std::string> compilers_of_unknown_version(const Inventory& inventory);

inline bool lacks_jit_compiler(const Findings& of_machine) {
  return find_with(of_machine, &Finding::id, to_string(FindingId::jit_compiler_missing)) != nullptr;
}

/// With the default policy.
Question question_for(const Fleet& fleet);

}  // namespace cuprobe
