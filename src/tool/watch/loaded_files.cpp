// Reads the loader's list of the files in this process.
#include "tool/watch/loaded_files.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tool/watch/basics.hpp"

namespace cuprobe::watch {

const link_map* own_object() {
  static std::atomic<const link_map*> own_map{nullptr};
  if (own_map == nullptr) {
    const link_map* file = _r_debug.r_map;
    while (file->l_ld != _DYNAMIC) file = file->l_next;
    own_map = file;
  }
  return own_map;
}

Place place_of(const void* address) {
  Place place;
  visit_objects([&](const dl_phdr_info& object) {
    for (int i = 0; i < object.dlpi_phnum; ++i) {
      const auto& segment = object.dlpi_phdr[i];
      const auto within =
          reinterpret_cast<std::uintptr_t>(address) - (object.dlpi_addr + segment.p_vaddr);
      if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
      place = {object.dlpi_name, segment.p_offset + within};
      return true;
    }
    return false;
  });
  return place;
}

const char* full_path(const char* file, Path& buffer) {
  if (file == nullptr || file[0] == '/') return file;
  buffer.fill('\0');
  if (file[0] == '\0') {
    return readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) > 0 ? buffer.data() : file;
  }
  // The program may have changed its folder since; the loader remembers the one that it used.
  const link_map* map = own_object();
  visit_objects([&](const dl_phdr_info&) {
    while (map != nullptr && map->l_name != file) map = map->l_next;
    return true;
  });
  // dlinfo is our only link to libdl, in which libc_definition() looks before glibc 2.34.
  if (map == nullptr || dlinfo(const_cast<link_map*>(map), RTLD_DI_ORIGIN, buffer.data()) != 0) {
    return file;
  }
  const std::size_t folder = std::strlen(buffer.data());
  const std::size_t name = std::strlen(base_name(file));
  if (folder + name + 2 > buffer.size()) return file;
  buffer[folder] = '/';
  std::memcpy(&buffer[folder + 1], base_name(file), name + 1);
  return buffer.data();
}

bool has_loaded(const char* prefix) {
  bool found = false;
  visit_objects([&](const dl_phdr_info& object) {
    return found = starts_with(base_name(object.dlpi_name), prefix);
  });
  return found;
}

std::uint64_t unload_count() {
  std::uint64_t count = 0;
  visit_objects([&](const dl_phdr_info& object) {
    count = object.dlpi_subs;
    return true;
  });
  return count;
}

}  // namespace cuprobe::watch
