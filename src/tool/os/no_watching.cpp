// Refuses to watch a program, on systems that have no way to preload a library.
#include <memory>
#include <string>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "tool/os/watching.hpp"

namespace cuprobe {
namespace {

[[noreturn]] void cannot_watch() {
  fail(ErrorCode::unavailable, "a program can be watched only on Linux");
}

}  // namespace

std::unique_ptr<PreloadFolder> make_preload_folder(
    const std::vector<PreloadFolder::File>& /*files*/) {
  cannot_watch();
}

Ending run_in_foreground(const std::vector<std::string>& /*command*/,
                         const std::string& /*preload*/) {
  cannot_watch();
}

bool is_running(int /*pid*/) { return false; }

bool gains_privileges(const std::string& /*program*/) { return false; }

bool is_status_of_crash(int /*exit_status*/) { return false; }

}  // namespace cuprobe
