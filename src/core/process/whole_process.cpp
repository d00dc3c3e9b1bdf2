// Reads and judges every module of a process, which may be another than this one.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/process.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/compat/assess.hpp"
#include "core/os/process.hpp"
#include "core/process/inspect.hpp"

namespace cuprobe {

Result<std::vector<Result<Binary>>> inspect_process(int pid, const InspectOptions& options) {
  return guarded(cat("pid ", pid), [&] {
    const std::vector<Module> modules = loaded_modules(pid);
    if (modules.empty()) fail(ErrorCode::unreadable, "it has no modules: it may have exited");
    std::vector<Result<Binary>> results;
    for (const Module& module : modules) {
      auto read = guarded(module.path, [&] { return read_module(pid, module, {options}); });
      if (!read) {
        results.emplace_back(read.error());
      } else if (std::optional<Binary>& binary = *read) {
        results.emplace_back(std::move(*binary));
      }
    }
    return results;
  });
}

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
