// libarchive is loaded on first use. With the libraries behind it, it would double the command's
// start-up time, and a copy of the command would not start on a machine that lacks it.
#include "core/base/platform.hpp"
#include "core/base/text.hpp"
#include "core/os/process.hpp"
#include "tool/unpack/libarchive.hpp"

namespace cuprobe {

Libarchive bind_libarchive() {
  constexpr const char* kName = kIsWindows ? "archive.dll"
                                : kIsLinux ? "libarchive.so.13"
                                           : "libarchive.13.dylib";
  Libarchive calls;
  const SharedLibrary library = SharedLibrary::open(kName);
  if (library.handle == nullptr) {
    // Lack of memory says nothing of whether it is installed, and must not make archives pass for
    // data.
    if (contains(library.error, "failed to map") || contains(library.error, "allocate memory")) {
      throw std::bad_alloc();
    }
    calls.failure = cat(kName, " is not installed or cannot be loaded (", library.error, ')');
    return calls;
  }
  const auto find = [&](const char* name) {
    void* address = library.symbol(name);
    if (address == nullptr) calls.failure = cat(kName, " is too old: it lacks ", name);
    return address;
  };
#define CUPROBE_CALL(name) \
  calls.name = reinterpret_cast<decltype(calls.name)>(find("archive_" #name));
#include "tool/unpack/libarchive_calls.inc"
#undef CUPROBE_CALL
  return calls;
}

}  // namespace cuprobe
