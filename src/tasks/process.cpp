#include <algorithm>

#include <cuprobe/inspect.hpp>
#include <cuprobe/process.hpp>
#include <cuprobe/summary.hpp>

#include "support/lists.hpp"

namespace cuprobe {

Result<ProcessAssessment> assess_process(const Platform& platform, int pid, const Policy& policy) {
  const auto modules = inspect_process(pid);
  if (!modules) return modules.error();
  ProcessAssessment process;
  for (const Result<Binary>& module : *modules) {
    if (!module) {
      process.errors.push_back(module.error());
      continue;
    }
    process.modules.push_back({module->path, assess(*module, platform, policy)});
    for (const std::string& compiler : summarize(*module).runtime_compilers) {
      insert_sorted(process.runtime_compilers, compiler);
    }
  }
  std::stable_sort(process.modules.begin(), process.modules.end(),
                   [](const auto& a, const auto& b) {
                     return concern_of(a.assessment) > concern_of(b.assessment);
                   });
  return process;
}

}  // namespace cuprobe
