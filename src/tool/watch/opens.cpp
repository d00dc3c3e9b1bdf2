// Records the libraries that a program opens, and why one could not be. glibc takes RUNPATH and
// $ORIGIN from dlopen's return address, so we jump to it and never see its result. Its error stays
// until the thread's next call of the loader, and is read just before that would clear it.
#include "tool/watch/opens.hpp"

#include <dlfcn.h>
#include <link.h>

#include <utility>

#include "tool/watch/basics.hpp"
#include "tool/watch/definitions.hpp"
#include "tool/watch/event.hpp"
#include "tool/watch/recorder.hpp"

namespace cuprobe::watch {
namespace {

Definition<void*(const char*, int)> next_dlopen{next_definition, "dlopen"};
Definition<char*()> next_dlerror{next_definition, "dlerror"};
[[gnu::tls_model("initial-exec")]] thread_local EventId unfinished_open = 0;

[[gnu::noinline]] void finish_open(const char* error) {
  const KeepErrno keep_errno;
  const EventId opening = std::exchange(unfinished_open, 0);
  subtract_one(opening);
  if (error != nullptr) add_one(record(event_of(EventKind::not_opened, opening), {error}));
  record_new_libraries();
}

[[gnu::noinline]] void begin_open(const char* name, const void* caller) {
  const KeepErrno keep_errno;
  Dl_info info;
  void* map = nullptr;
  const bool has_file =
      libc_dladdr1.get()(caller, &info, &map, RTLD_DL_LINKMAP) != 0 && map != nullptr;
  unfinished_open = record(event_of(EventKind::opening, this_process()),
                           {name, has_file ? static_cast<const link_map*>(map)->l_name : ""});
  add_one(unfinished_open);
  record_new_libraries();
}

[[gnu::destructor]] void finish_last_open() { before_calling_loader(); }

}  // namespace

void before_calling_loader() {
  if (unfinished_open != 0) finish_open(libc_dlerror.get()());
}

CUPROBE_EXPORT void* dlopen(const char* name, int flags) noexcept {
  before_calling_loader();
  if (name != nullptr && (flags & RTLD_NOLOAD) == 0) begin_open(name, __builtin_return_address(0));
  return next_dlopen.get()(name, flags);  // This must be a tail call.
}

CUPROBE_EXPORT char* dlerror() noexcept {
  char* error = next_dlerror.get()();
  if (unfinished_open != 0) finish_open(error);
  return error;
}

}  // namespace cuprobe::watch
