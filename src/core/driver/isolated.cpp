// Probes through a child process, and turns its hang or crash into a state.
#include "core/driver/isolated.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cuprobe/device.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>

#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/driver/contexts.hpp"
#include "core/driver/libcuda.hpp"
#include "core/driver/probe.hpp"
#include "core/nvidia/api.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/child.hpp"

namespace cuprobe {
namespace {

/// What a call gives once the child is lost. No `CUresult` is negative.
constexpr int kNoAnswer = -1;

template <class T>
constexpr std::size_t kOutputBytes = std::is_same_v<T, char> ? kTextBytes : sizeof(T);

template <class T>
void pack(T value, Message::Argument& argument) {
  if constexpr (kIsOutput<T>) {  // Its present value, which a call that fails leaves as it is.
    std::memcpy(argument.data(), value, kOutputBytes<std::remove_pointer_t<T>>);
  } else {
    std::memcpy(argument.data(), &value, sizeof value);
  }
}

template <class T>
void copy_back([[maybe_unused]] const Message::Argument& argument, [[maybe_unused]] T value) {
  if constexpr (kIsOutput<T>) {
    std::memcpy(value, argument.data(), kOutputBytes<std::remove_pointer_t<T>>);
  }
}

/// `step` is what the driver was doing: "loading", "starting".
std::string explain_loss(const Loss& loss, const char* step, const ProbeOptions& options) {
  const std::string detail = loss.detail.empty() ? "" : cat(" (", loss.detail, ')');
  switch (loss.kind) {
    case Loss::Kind::timed_out:
      return cat("the driver was still ", step, " after ", options.timeout.count(), " ms", detail);
    case Loss::Kind::crashed: return cat("the driver crashed while ", step, detail);
    case Loss::Kind::not_started: break;
  }
  return "no child process could probe the driver: " + loss.detail;
}

/// Keeps what was known of `driver` before that step, so that the library is still named.
Machine lost(Driver driver, const Loss& loss, const char* step, const ProbeOptions& options) {
  driver.state = DriverState::init_failed;
  if (loss.kind == Loss::Kind::timed_out) driver.state = DriverState::timed_out;
  if (loss.kind == Loss::Kind::crashed) driver.state = DriverState::crashed;
  driver.reason = explain_loss(loss, step, options);
  log::warning(driver.reason);
  return {std::move(driver), {}};
}

ContextTrial context_in(const IsolatedDriver& child, const Api& api, int index,
                        const ProbeOptions& options) {
  ContextTrial unanswered;
  unanswered.index = index;
  if (!child_is_a_process()) {
    unanswered.reason = "trying a context needs Linux, or cuprobe-helper.exe on Windows";
  } else if (child.loss()) {
    unanswered.reason = "it was not tried, because the driver had stopped answering";
  } else {
    ContextTrial trial = try_context(api, index);
    if (!child.loss()) return trial;
    unanswered.reason = explain_loss(*child.loss(), "creating a context", options);
    unanswered.lost_the_driver = true;
  }
  return unanswered;
}

bool is_tried(const Device& device, Contexts contexts) {
  const bool is_exclusive = device.compute_mode == ComputeMode::exclusive_process ||
                            device.compute_mode == ComputeMode::exclusive_thread;
  return contexts == Contexts::all || (contexts == Contexts::exclusive && is_exclusive);
}

}  // namespace

IsolatedDriver::IsolatedDriver(const std::vector<Setting>& settings,
                               std::chrono::milliseconds timeout)
    : child_(start_child(settings,
                         std::clamp<std::chrono::milliseconds>(timeout, {}, kLongestTimeout))) {}

bool IsolatedDriver::exchange(Message& message, std::string_view payload) {
  if (!loss_) loss_ = child_->exchange(message, payload);
  return !loss_;
}

OpenedLibrary IsolatedDriver::open(const std::string& name) {
  Message message;
  message.kind = Message::Kind::open;
  if (!exchange(message, name == kLibcuda ? hosts_libcuda() : name)) {
    return {nullptr, {}, "the child process gave no answer"};
  }
  message.text.back() = '\0';
  if (message.address == nullptr) return {nullptr, {}, message.text.data()};
  return {message.address, message.text.data(), ""};
}

void* IsolatedDriver::find(void* library, const char* symbol) {
  Message message;
  message.kind = Message::Kind::find;
  message.address = library;
  return exchange(message, symbol) ? message.address : nullptr;
}

template <class... Parameters>
int IsolatedDriver::relay(const EntryPoint<Parameters...>& entry, Parameters... values) {
  auto& self = *static_cast<IsolatedDriver*>(entry.child);
  Message message;
  message.kind = Message::Kind::call;
  message.call = entry.call;
  message.address = entry.function;
  auto packed = message.arguments.begin();
  (pack(values, *packed++), ...);
  if (!self.exchange(message, std::exchange(self.lent_, {}))) return kNoAnswer;
  auto answered = message.arguments.cbegin();
  (copy_back(*answered++, values), ...);
  return message.status;
}

Api IsolatedDriver::resolve(void* library) {
  Api api;
#define CUPROBE_CALL(member, symbol, need, ...) \
  api.member = {find(library, #symbol), relay<__VA_ARGS__>, this, Call::member};
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
  return api;
}

const void* IsolatedDriver::lend(std::string_view image) {
  lent_ = image;
  return image.data();
}

IsolatedProbe probe_in_child(const std::vector<Setting>& settings, const ProbeOptions& options,
                             Contexts contexts) {
  IsolatedDriver child(settings, options.timeout);
  Libcuda libcuda = load_libcuda(child, options.driver_path);
  if (child.loss()) return {lost({}, *child.loss(), "loading", options), {}};
  const Driver loaded = libcuda.driver;
  initialise(libcuda);
  IsolatedProbe probed{read_machine(libcuda), {}};
  if (child.loss()) return {lost(loaded, *child.loss(), "starting", options), {}};

  add_runtime_version(probed.machine, options.runtime, CuInit::forbidden);
  for (const Device& device : probed.machine.devices) {
    if (!is_tried(device, contexts)) continue;
    probed.contexts.push_back(context_in(child, libcuda.api, device.index, options));
  }
  return probed;
}

IsolatedProbe probe_trying(Contexts contexts, const ProbeOptions& options) {
  IsolatedProbe probed = probe_in_child({}, options, contexts);
  // Where the child had to be a fork, it cannot use a driver that this process has initialised.
  if (probed.machine.driver.cuda_error != status::NOT_INITIALIZED ||
      !is_cuda_initialised(options)) {
    return probed;
  }
  probed.machine = probe(options);
  for (const Device& device : probed.machine.devices) {
    if (!is_tried(device, contexts)) continue;
    probed.contexts.push_back(
        {device.index, {}, {}, {}, "a fork cannot use the CUDA that this process has initialised"});
  }
  return probed;
}

IsolatedProbe probe_isolated(const ProbeOptions& options, const IsolatedOptions& more) {
  return probe_trying(more.try_contexts ? Contexts::all : Contexts::none, options);
}

Machine probe_isolated(const ProbeOptions& options) { return probe_isolated(options, {}).machine; }

}  // namespace cuprobe
