#include "tool/watch/driver_calls.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "tool/watch/recorder.hpp"

namespace cuprobe::watch {
namespace {

constexpr const char* kWrapperMagic = "\xB1\x43\x62\x46";
constexpr const char* kContainerMagic = "\x50\xED\x55\xBA";
constexpr int kLinkSizeAt = 3;  ///< cuLinkAddData alone is told a size.

struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;  ///< 2 for a device link.
  const char* container;
};

struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

template <class T>
T read_at(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Reads only what the driver must read too.
std::uint64_t size_of(const char* code) {
  if (starts_with(code, kContainerMagic)) {
    const auto header = read_at<ContainerHeader>(code);
    return header.header_size + header.entries_size;
  }
  if (!starts_with(code, ELFMAG)) return std::strlen(code);
  const auto header = read_at<Elf64_Ehdr>(code);
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

/// What a load hands to the driver: a container, a cubin or PTX. Empty where it is given nothing.
class Code {
 public:
  explicit Code(const Use& load) : bytes(static_cast<const char*>(load.subject())) {
    if (load.text() != nullptr) {
      map_file(load.text());
    } else if (bytes != nullptr && load.call.action == Action::add_to_link) {
      size = reinterpret_cast<std::uintptr_t>(load.arguments[kLinkSizeAt]);
    } else if (bytes != nullptr) {
      if (starts_with(bytes, kWrapperMagic)) {
        const auto wrapper = read_at<Wrapper>(bytes);
        is_device_link = wrapper.version == 2;
        bytes = wrapper.container;
      }
      if (bytes != nullptr) size = size_of(bytes);
    }
  }
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code() {
    if (is_mapped_) munmap(const_cast<char*>(bytes), size);
  }

  const char* bytes = nullptr;
  std::uint64_t size = 0;
  bool is_device_link = false;

 private:
  void map_file(const char* path) {
    const KeepErrno keep_errno;
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return;
    const off_t end = lseek(file, 0, SEEK_END);
    const void* mapped = mmap(nullptr, end, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (mapped == MAP_FAILED) return;
    is_mapped_ = true;
    bytes = static_cast<const char*>(mapped);
    size = end;
  }

  bool is_mapped_ = false;
};

constexpr int kNotInitialised = 3;
constexpr int kStubLibrary = 34;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

/// Code is copied because its memory, or its file, may be gone by the end of the run. A file is
/// usually still there, so its code gives way to the code that has none.
constexpr std::uint64_t kCopyBudget = 512 << 20;
constexpr std::uint64_t kCopyBudgetWithFile = 64 << 20;
/// Its file and its place there tell most code apart already.
constexpr std::uint64_t kHashedOfFile = 64 << 10;

struct Queries {
  std::atomic<int (*)(int*)> driver_version{};
  std::atomic<int (*)(void**)> current_context{};
  std::atomic<int (*)(int*)> context_device{};
  std::atomic<int (*)(int*)> device_count{};
  std::atomic<int (*)(int*, int, int)> attribute{};
} queries;

std::atomic<bool> saw_a_call{false};
std::atomic<bool> is_initialised{false};
std::atomic<EventId> variables_at_init{0};  ///< The driver reads them only then.

/// The event that gave each handle. Unloading is not watched, so an old one may have to give way.
class Handles {
 public:
  void set(const void* handle, EventId id) {
    const std::uint64_t mark = reinterpret_cast<std::uintptr_t>(handle) << kIdBits;
    std::atomic<std::uint64_t>* near = &marks_[hash_of(&mark, sizeof mark) % kHomes];
    for (std::size_t i = 0; i < kReach; ++i) {
      std::uint64_t held = near[i];
      const bool may_take = held == 0 || (held ^ mark) >> kIdBits == 0;
      if (may_take && near[i].compare_exchange_strong(held, mark | id)) return;
    }
    *near = mark | id;
  }
  EventId find(const void* handle) const {
    const std::uint64_t mark = reinterpret_cast<std::uintptr_t>(handle) << kIdBits;
    const std::atomic<std::uint64_t>* near = &marks_[hash_of(&mark, sizeof mark) % kHomes];
    for (std::size_t i = 0; i < kReach; ++i) {
      if (const std::uint64_t held = near[i]; (held ^ mark) >> kIdBits == 0) return held;
    }
    return 0;
  }

 private:
  static constexpr std::size_t kHomes = 1 << 17;
  static constexpr std::size_t kReach = 32;
  std::array<std::atomic<std::uint64_t>, kHomes + kReach> marks_{};
} modules, kernels;

/// The driver, or another preloaded library, may make one watched call from within another.
[[gnu::tls_model("initial-exec")]] thread_local bool within_call = false;

template <class Function>
void find(void* handle, const char* symbol, std::atomic<Function>& function) {
  if (void* found = libc_dlsym()(handle, symbol)) function = reinterpret_cast<Function>(found);
}

template <class Function, class... Values>
bool ask(const std::atomic<Function>& function, Values... values) {
  return function != nullptr && function.load()(values...) == 0;
}

/// Asked in the program, whose driver and visible devices need not be those of the command.
void describe_platform(Event& event) {
  ask(queries.driver_version, &event.driver_version);
  void* context = nullptr;
  const bool lacks_context = ask(queries.current_context, &context) && context == nullptr;
  int first = 0;
  int count = 1;
  if (lacks_context || !ask(queries.context_device, &first)) {
    first = 0;
    ask(queries.device_count, &count);
  }
  for (int i = 0; i < std::min<int>(count, event.gpus.size()); ++i) {
    int major = 0;
    int minor = 0;
    if (ask(queries.attribute, &major, kCapabilityMajor, first + i) &&
        ask(queries.attribute, &minor, kCapabilityMinor, first + i)) {
      event.gpus[i] = major * 10 + minor;
    }
  }
}

/// Remembers the handles that a call has written to its first argument.
void remember_given(const Use& use, EventId id) {
  const auto* given = static_cast<const void* const*>(use.arguments[0]);
  if (given == nullptr) return;
  switch (use.call.action) {
    case Action::load_module:
    case Action::load_library:
    case Action::get_module: return modules.set(*given, id);
    case Action::get_kernel: return kernels.set(*given, id);
    case Action::list_kernels: {
      const auto room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(use.arguments[1]));
      for (unsigned i = 0; i < room; ++i) kernels.set(given[i], id);
      return;
    }
    default: return;
  }
}

/// Makes the call, and gives the time that it took.
std::uint64_t timed(const Use& use, Event& event) {
  const std::uint64_t start = now_ns();
  event.action = use.call.action;
  event.result = use.forward();
  return now_ns() - start;
}

/// Stops at the first page that cannot be read, since a damaged header may claim too much.
std::uint64_t hash_of_code(const char* bytes, std::uint64_t size) {
  constexpr std::uint64_t kPage = 4096;
  const KeepErrno keep_errno;
  std::uint64_t readable = kPage - reinterpret_cast<std::uintptr_t>(bytes) % kPage;
  // This call reads its second argument before it refuses its first.
  while (readable < size && syscall(SYS_rt_sigprocmask, -1, bytes + readable, nullptr, 8) != 0 &&
         errno != EFAULT) {
    readable += kPage;
  }
  return hash_of(bytes, std::min(size, readable));
}

/// Not inlined, so that its buffers are off the stack while the driver compiles.
[[gnu::noinline]] EventId record_loading(const Use& use, const char* file, const Event& event) {
  Path file_buffer;
  Path caller_buffer;
  if (use.text() == nullptr) {
    file = full_path(file, file_buffer);
  } else if (realpath(file, file_buffer.data()) != nullptr) {
    file = file_buffer.data();
  }
  return record(event, {file, full_path(place_of(use.caller).file, caller_buffer)});
}

int load(const Use& use) {
  const Code code(use);
  const Place place = use.text() != nullptr ? Place{use.text(), 0} : place_of(code.bytes);
  Event before = event_of(EventKind::loading, variables_at_init);
  if (before.parent == 0) before.parent = record_variables();
  before.action = use.call.action;
  before.is_device_link = code.is_device_link;
  before.offset = place.offset;
  std::copy_n(code.bytes, std::min(code.size, before.head.size()), before.head.data());
  describe_platform(before);
  Event after = event_of(EventKind::loaded, record_loading(use, place.file, before));
  add_one(after.parent);

  const std::uint64_t nanoseconds = timed(use, after);
  // Such a cubin needs no second look, and Triton and XLA load them by the thousand.
  const bool is_accepted_cubin = after.result == 0 && after.action != Action::load_library &&
                                 starts_with(before.head.data(), ELFMAG);
  const bool needs_copy = !is_accepted_cubin && code.size > 0;
  const bool has_file = place.file != nullptr;
  if (needs_copy) {
    after.content =
        hash_of_code(code.bytes, std::min(code.size, has_file ? kHashedOfFile : kCopyBudget));
  }
  const EventId id = record(after);
  subtract_one(after.parent);
  if (add_one(id, nanoseconds) == 0 && needs_copy) {
    keep_copy(code.bytes, code.size, has_file ? kCopyBudgetWithFile : kCopyBudget, id);
  }
  if (after.result == 0) remember_given(use, id);
  return after.result;
}

int look_up(const Use& use) {
  const bool is_by_kernel = use.call.action == Action::get_function;
  Event event = event_of(EventKind::looked_up);
  const std::uint64_t nanoseconds = timed(use, event);
  event.parent = (is_by_kernel ? kernels : modules).find(use.subject());
  // The room that is left is kept for loads and failures.
  const bool drops_name = event.result == 0 && is_crowded();
  const EventId id = record(event, {drops_name ? nullptr : use.text()});
  // Lazy loading may put its work off to a lookup, but only to the first after each load.
  const bool is_first = count_of(id) < std::max(count_of(event.parent), 1U);
  if (is_first || event.result != 0) add_one(id, is_first ? nanoseconds : 0);
  if (event.result == 0) remember_given(use, id);
  return event.result;
}

int initialise(const Use& use) {
  record_new_libraries();  // Each runtime calls this for itself.
  if (is_initialised) return use.forward();
  if (variables_at_init == 0) variables_at_init = record_variables();
  Event event = event_of(EventKind::initialised, variables_at_init);
  event.result = use.forward();
  is_initialised = event.result == 0;
  // Another preloaded library may stand before the driver's cuInit.
  const auto* in_driver = reinterpret_cast<const void*>(queries.driver_version.load());
  Path path;
  add_one(record(event, {full_path(place_of(in_driver).file, path)}));
  return event.result;
}

/// A library that was opened with RTLD_DEEPBIND reaches the driver without passing us.
[[gnu::destructor]] void notice_bypass() {
  if (saw_a_call || is_fork() || !has_loaded("libcuda.so")) return;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver != nullptr) find(driver, "cuDeviceGetCount", queries.device_count);
  if (driver == nullptr || queries.device_count == nullptr) return;
  int count = 0;
  const int result = queries.device_count.load()(&count);
  if (result == kNotInitialised || result == kStubLibrary) return;
  Path program;
  record(event_of(EventKind::bypassed), {full_path("", program)});
}

}  // namespace

int forward_and_record(const Use& use) {
  saw_a_call.store(true, std::memory_order_relaxed);
  if (within_call) return use.forward();
  within_call = true;
  int result = 0;
  switch (use.call.action) {
    case Action::initialise: result = initialise(use); break;
    case Action::load_module:
    case Action::load_library:
    case Action::add_to_link: result = load(use); break;
    default: result = look_up(use);
  }
  within_call = false;
  return result;
}

void remember_driver(void* handle) {
  find(handle, "cuDriverGetVersion", queries.driver_version);
  find(handle, "cuCtxGetCurrent", queries.current_context);
  find(handle, "cuCtxGetDevice", queries.context_device);
  find(handle, "cuDeviceGetCount", queries.device_count);
  find(handle, "cuDeviceGetAttribute", queries.attribute);
  dlerror();  // The program would take a lookup of ours that failed for its own.
}

}  // namespace cuprobe::watch
