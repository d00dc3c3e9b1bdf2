// The modules and the memory of a process on Linux, from /proc.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/compiler.hpp"
#include "core/base/failure.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {

bool is_code(const void* address) {
  const auto wanted = reinterpret_cast<std::uintptr_t>(address);
  const std::string maps = read_text_file("/proc/self/maps").value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    if (line.empty()) continue;
    char* rest = nullptr;  // "start-end r-xp ..."
    const auto start = std::strtoull(line.data(), &rest, 16);
    const auto end = std::strtoull(rest + 1, &rest, 16);
    if (start <= wanted && wanted < end) return rest[3] == 'x';
  }
  return false;
}

namespace {

constexpr std::string_view kDeleted = " (deleted)";

std::string proc_path(int pid, std::string_view leaf) {
  return pid == 0 ? cat("/proc/self/", leaf) : cat("/proc/", pid, '/', leaf);
}

std::string_view consume_field(std::string_view& line, char separator = ' ') {
  const std::string_view field = line.substr(0, line.find(separator));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

std::uint64_t from_hex(std::string_view digits) {
  std::uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return value;
}

/// Through `/proc/PID/mem`, which gives an error, not a fault, where a module has been unloaded.
class MemorySource final : public MappedSource {
 public:
  MemorySource(int pid, std::vector<Mapping> mappings)
      : MappedSource(std::move(mappings)),
        memory_(::open(proc_path(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC)) {
    if (memory_.get() < 0) {
      fail(ErrorCode::unreadable,
           cat("neither its file nor its memory can be read: ", system_message(errno)));
    }
  }

 private:
  void read_memory(std::uint64_t address, char* out, std::size_t size) override {
    if (::pread(memory_.get(), out, size, static_cast<off_t>(address)) < 0) {
      fail(ErrorCode::unreadable, cat("its memory cannot be read: ", system_message(errno)));
    }
  }

  Descriptor memory_;
};

}  // namespace

std::vector<Module> loaded_modules(int pid) {
  auto maps = read_text_file(proc_path(pid, "maps"));
  // The process's own entry is empty once its first thread has ended.
  if (pid == 0 && maps && maps->empty()) maps = read_text_file("/proc/thread-self/maps");
  if (!maps) {
    const bool exists = real_path(proc_path(pid, "")).has_value();
    fail(ErrorCode::unreadable, exists     ? "not permitted to read this process's modules"
                                : pid == 0 ? "/proc is not mounted"
                                           : "no such process");
  }
  std::vector<Module> modules;
  std::map<std::string, std::size_t> indices;
  for (std::string_view line : split(*maps, '\n')) {
    // "start-end r-xp offset device inode   path"
    const std::uint64_t start = from_hex(consume_field(line, '-'));
    const std::uint64_t end = from_hex(consume_field(line));
    const std::string_view permissions = consume_field(line);
    const Mapping mapping{
        {start, end - start}, from_hex(consume_field(line)), contains(permissions, "x")};
    const std::string_view device = consume_field(line);
    const std::string_view inode = consume_field(line);
    std::string_view path = line.substr(std::min(line.find('/'), line.size()));
    if (path.empty() || !starts_with(permissions, "r") || !ends_with(permissions, "p")) continue;
    if (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/")) continue;

    // Files that are made in memory may share a name.
    const std::string key = cat(device, ' ', inode, path);
    const bool deleted = ends_with(path, kDeleted);
    if (deleted) path.remove_suffix(kDeleted.size());
    if (const auto known = indices.find(key); known != indices.end()) {
      modules[known->second].mappings.push_back(mapping);
    } else if (mapping.file_offset == 0) {
      indices.emplace(key, modules.size());
      modules.push_back({std::string(path), deleted, {mapping}});
    }
  }
  return modules;
}

std::uint64_t executable_address() {
  // Unlike dl_iterate_phdr, this takes no lock. After `ld.so program`, glibc makes it the
  // program's.
  return ::getauxval(AT_PHDR);
}

std::uint64_t module_address(const void* address) {
  Dl_info module{};
  return reinterpret_cast<std::uintptr_t>(::dladdr(address, &module) != 0 ? module.dli_fbase
                                                                          : address);
}

std::unique_ptr<Source> open_module_file(int pid, const Module& module) {
  std::vector<std::string> paths;
  // Another process may be in a container, where the same path names another file.
  if (!module.deleted) paths.push_back((pid == 0 ? "" : proc_path(pid, "root")) + module.path);
  const std::string executable = proc_path(pid, "exe");
  if (link_target(executable) == cat(module.path, module.deleted ? kDeleted : "")) {
    paths.push_back(executable);
  }
  const Range first = module.mappings.front().addresses;
  paths.push_back(proc_path(pid, cat("map_files/", hex(first.offset).substr(2), '-',
                                     hex(first.offset + first.size).substr(2))));
  for (const std::string& path : paths) {
    auto file = guarded(path, [&] { return std::make_unique<FileSource>(path); });
    if (file) return std::move(*file);
  }
  return nullptr;
}

std::unique_ptr<Source> open_module_memory(int pid, const Module& module) {
  return std::make_unique<MemorySource>(pid, module.mappings);
}

namespace {

/// Another thread may have written the name, under a lock of the loader that ThreadSanitizer cannot
/// see. An ordinary copy would be reported as a race in the host's own tests.
CUPROBE_NO_THREAD_SANITIZER std::string name_in(const link_map& map) {
  std::string name;
  for (const char* next = map.l_name; *next != '\0'; ++next) name += *next;
  return name;
}

}  // namespace

std::optional<std::string> executable_path() { return link_target("/proc/self/exe"); }

bool is_privileged() { return ::getauxval(AT_SECURE) != 0; }

std::optional<std::string> SharedLibrary::path() const {
  link_map* map = nullptr;
  if (::dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0 || map == nullptr) return std::nullopt;
  return name_in(*map);
}

}  // namespace cuprobe
