// macOS has no CUDA, so this does no more than name the loaded files.
#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "core/base/failure.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"
#include "core/os/thread_child.hpp"

namespace cuprobe {

namespace {

std::uint64_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

std::vector<Module> loaded_modules(int pid) {
  if (pid != 0 && pid != ::getpid()) {
    fail(ErrorCode::unavailable, "another process can be read only on Linux");
  }
  std::vector<Module> modules;
  for (std::uint32_t i = 0; i < ::_dyld_image_count(); ++i) {
    const char* name = ::_dyld_get_image_name(i);
    const Mapping header{{number_of(::_dyld_get_image_header(i)), sizeof(mach_header_64)}, 0, true};
    // The system's libraries lie in one cache, and have no files.
    if (auto path = name != nullptr ? real_path(name) : std::nullopt) {
      modules.push_back({std::move(*path), false, {header}});
    }
  }
  return modules;
}

std::uint64_t executable_address() {
  // An inserted library may be listed before it.
  for (std::uint32_t i = 0; i < ::_dyld_image_count(); ++i) {
    const mach_header* header = ::_dyld_get_image_header(i);
    if (header != nullptr && header->filetype == MH_EXECUTE) return number_of(header);
  }
  return 0;
}

std::uint64_t module_address(const void* address) {
  Dl_info module{};
  return number_of(::dladdr(address, &module) != 0 ? module.dli_fbase : address);
}

std::unique_ptr<Source> open_module_file(int /*pid*/, const Module& module) {
  return std::make_unique<FileSource>(module.path);
}

std::unique_ptr<Source> open_module_memory(int /*pid*/, const Module& /*module*/) {
  fail(ErrorCode::unreadable, "its file cannot be read");
}

std::optional<std::string> executable_path() {
  std::array<char, PATH_MAX> path{};
  std::uint32_t size = path.size();
  if (::_NSGetExecutablePath(path.data(), &size) != 0) return std::nullopt;
  return real_path(path.data());
}

bool is_privileged() { return ::issetugid() != 0; }

// Only the system's search needs it, and there is no driver to search for.
std::optional<std::string> SharedLibrary::path() const { return std::nullopt; }

bool child_is_a_process() { return false; }

std::unique_ptr<Child> start_child(const std::vector<Setting>& settings,
                                   std::chrono::milliseconds timeout) {
  return start_thread_child(settings, timeout);
}

bool start_detached(std::function<void()> work) {
  try {
    std::thread(std::move(work)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace cuprobe
