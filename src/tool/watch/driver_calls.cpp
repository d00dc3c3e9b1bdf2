#include "tool/watch/driver_calls.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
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

}  // namespace

Code::Code(const Use& load) : bytes(static_cast<const char*>(load.subject())) {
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

Code::~Code() {
  if (is_mapped_) munmap(const_cast<char*>(bytes), size);
}

void Code::map_file(const char* path) {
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

namespace {

constexpr int kNotInitialised = 3;
constexpr int kStubLibrary = 34;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

/// Code is copied because its memory, or its file, may be gone by the end of the run. A file is
/// usually still there, so its code gives way to the code that has none.
constexpr std::uint64_t kCopyBudget = 512 << 20;
constexpr std::uint64_t kCopyBudgetWithFile = 64 << 20;

struct Queries {
  std::atomic<int (*)(int*)> driver_version{};
  std::atomic<int (*)(void**)> current_context{};
  std::atomic<int (*)(int*)> context_device{};
  std::atomic<int (*)(int*)> device_count{};
  std::atomic<int (*)(int*, int, int)> attribute{};
} queries;

std::atomic<bool> saw_a_call{false};
std::atomic<bool> saw_init{false};
std::atomic<std::uint64_t> load_count{0};
std::array<std::atomic<std::uint64_t>, 4096> recent_lookups;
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

/// The handle that a call has written to its first argument.
std::uint64_t given_by(const Use& use, int result) {
  const bool gives = result == 0 && use.arguments[0] != nullptr &&
                     use.call.action != Action::add_to_link &&
                     use.call.action != Action::get_variable;
  return gives ? *static_cast<const std::uintptr_t*>(use.arguments[0]) : 0;
}

Event timed(const Use& use, Event event) {
  const std::uint64_t start = now_ns();
  event.result = use.forward();
  event.nanoseconds = now_ns() - start;
  event.action = use.call.action;
  event.given = given_by(use, event.result);
  return event;
}

/// Not inlined, so that its buffers are off the stack while the driver compiles.
[[gnu::noinline]] void record_loading(const Use& use, const char* file, const Event& event) {
  Path file_buffer;
  Path caller_buffer;
  if (use.text() == nullptr) {
    file = full_path(file, file_buffer);
  } else if (realpath(file, file_buffer.data()) != nullptr) {
    file = file_buffer.data();
  }
  record(event, {file, full_path(place_of(use.caller).file, caller_buffer)});
}

int load(const Use& use) {
  const Code code(use);
  const Place place = use.text() != nullptr ? Place{use.text(), 0} : place_of(code.bytes);
  Event event = event_of(EventKind::loading);
  event.action = use.call.action;
  event.serial = ++load_count;
  event.is_device_link = code.is_device_link;
  event.offset = place.offset;
  std::copy_n(code.bytes, std::min<std::uint64_t>(code.size, event.head.size()), event.head.data());
  describe_platform(event);
  record_loading(use, place.file, event);

  event.kind = EventKind::loaded;
  event = timed(use, event);
  // Such a cubin needs no second look, and Triton and XLA load them by the thousand.
  const bool is_accepted_cubin = event.result == 0 && event.action != Action::load_library &&
                                 starts_with(event.head.data(), ELFMAG);
  const std::uint64_t budget = place.file != nullptr ? kCopyBudgetWithFile : kCopyBudget;
  if (!is_accepted_cubin && code.size > 0) keep_copy(code.bytes, code.size, budget, event);
  record(event);
  return event.result;
}

/// Some programs look their kernel up before every launch, which must not cost a write each.
bool is_repeated(const Event& event, const char* name) {
  std::uint64_t hash = load_count + 1;  // A new load may reuse a handle.
  const auto mix = [&](std::uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  mix(static_cast<std::uint64_t>(event.action) << 48);
  mix(event.handle);
  mix(event.given);
  mix(event.result);
  for (; name != nullptr && *name != '\0'; ++name) mix(*name);
  return recent_lookups[hash % recent_lookups.size()].exchange(hash) == hash;
}

int look_up(const Use& use) {
  Event event = timed(use, event_of(EventKind::looked_up));
  event.handle = reinterpret_cast<std::uintptr_t>(use.subject());
  if (!is_repeated(event, use.text())) record(event, {use.text()});
  return event.result;
}

int initialise(const Use& use) {
  Event event = event_of(EventKind::initialised);
  event.result = use.forward();
  if (!saw_init.exchange(true)) record_with_jit_variables(event);
  // Each runtime calls cuInit for itself. Other code may do so in a loop.
  if (is_repeated(event, place_of(use.caller).file)) return event.result;
  for_each_object("libcudart", [](const char* file) {
    Path path;
    record(event_of(EventKind::runtime), {full_path(file, path)});
  });
  return event.result;
}

/// A library that was opened with RTLD_DEEPBIND reaches the driver without passing us.
[[gnu::destructor]] void notice_bypass() {
  if (saw_a_call) return;
  for_each_object("libcuda.so", [](const char* file) {
    void* driver = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (driver != nullptr) find(driver, "cuDeviceGetCount", queries.device_count);
    if (driver == nullptr || queries.device_count == nullptr) return;
    int count = 0;
    const int result = queries.device_count.load()(&count);
    if (result == kNotInitialised || result == kStubLibrary) return;
    Path program;
    record(event_of(EventKind::bypassed), {full_path("", program)});
  });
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
