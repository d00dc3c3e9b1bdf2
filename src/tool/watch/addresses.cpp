// Stands in for dladdr, so that it describes the function behind each of our stand-ins.
//
// The loader binds every reference to a name to its first definition, even a library's reference to
// its own. So where a library after us defines dlopen, its `&dlopen` is our function. Nsight
// Compute gives that address to dladdr to find its own file, and opens that for libcuda.
#include <dlfcn.h>
#include <link.h>

#include <cstdint>

#include "tool/watch/basics.hpp"
#include "tool/watch/definitions.hpp"
#include "tool/watch/loaded_files.hpp"
#include "tool/watch/stand_ins.hpp"

namespace cuprobe::watch {
namespace {

Definition<int(const void*, Dl_info*)> next_dladdr{next_definition, "dladdr"};
Definition<int(const void*, Dl_info*, void**, int)> next_dladdr1{next_definition, "dladdr1"};

/// Linkers put a library's code between its base and its dynamic section.
bool is_our_code(const void* address) {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  return own_object()->l_addr <= place &&
         place < reinterpret_cast<std::uintptr_t>(own_object()->l_ld);
}

/// Returns the address that the caller would have had without this library.
[[gnu::noinline]] const void* without_us(const void* address) {
  if (is_our_code(address)) address = unwrapped(address);
  Dl_info exported{};
  if (!is_our_code(address) || libc_dladdr.get()(address, &exported) == 0 ||
      exported.dli_saddr != address) {
    return address;
  }
  const void* next = nullptr;
  // The driver may have been opened after the start, so the list must hold still for this search.
  visit_objects([&](const dl_phdr_info&) {
    next = next_definition(exported.dli_sname);
    return true;
  });
  return next != nullptr ? next : address;
}

}  // namespace

CUPROBE_EXPORT int dladdr(const void* address, Dl_info* info) noexcept {
  return next_dladdr.get()(without_us(address), info);
}

CUPROBE_EXPORT int dladdr1(const void* address, Dl_info* info, void** extra, int flags) noexcept {
  return next_dladdr1.get()(without_us(address), info, extra, flags);
}

}  // namespace cuprobe::watch
