#include "tasks/trial_load.hpp"

#include <cuprobe/inspect.hpp>
#include <cuprobe/text.hpp>

#include "driver/probe.hpp"
#include "platform/child.hpp"
#include "platform/files.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

// A line from the child is a load's code, or one of these and a cause.
constexpr std::string_view kNoContext = "context ";
constexpr std::string_view kUnread = "unread ";

/// A load takes about a millisecond, so a library of many units needs more than a probe does.
constexpr std::chrono::milliseconds kTimePerLoad{20};

Api make_context(int device_index, const ProbeOptions& options) {
  Libcuda libcuda = load_libcuda(options.driver_path);
  initialise(libcuda);
  if (!libcuda.ready()) fail(ErrorCode::unavailable, libcuda.driver.reason);
  const Api& api = libcuda.api;
  if (!api.retain_context || !api.set_context || !api.load_module || !api.unload_module) {
    fail(ErrorCode::unavailable, "libcuda lacks the calls that load a module");
  }
  int handle = 0;
  void* context = nullptr;
  int code = api.device(&handle, device_index);
  if (code == status::SUCCESS) code = api.retain_context(&context, handle);
  if (code == status::SUCCESS) code = api.set_context(context);
  if (code != status::SUCCESS) {
    fail(ErrorCode::unavailable, "creating a context gave " + explain_status(code));
  }
  return api;
}

std::string bytes_of(const Binary& binary, const Container& container) {
  const bool thin = binary.format == Format::thin_archive;
  FileSource file(thin ? path_beside(binary.path, container.member) : binary.path);
  std::string bytes = file.read_some({container.offset, container.size_bytes});
  const Format format = identify(bytes);
  const bool bare = container.role == Role::bare;
  if (bytes.size() != container.size_bytes || (!bare && format != Format::fatbin)) {
    fail(ErrorCode::damaged, "it has changed since it was read");
  }
  return format == Format::ptx ? to_utf8(bytes) : bytes;
}

void load_each(const Binary& binary, const std::vector<const Container*>& containers,
               int device_index, const ProbeOptions& options) {
  const auto api = guarded("", [&] { return make_context(device_index, options); });
  if (!api) return send_to_parent(cat(kNoContext, api.error()));
  for (const Container* container : containers) {
    const auto bytes = guarded("", [&] { return bytes_of(binary, *container); });
    if (!bytes) return send_to_parent(cat(kUnread, bytes.error()));
    void* module = nullptr;
    const int code = api->load_module(&module, bytes->c_str());
    send_to_parent(cat(code));
    if (code == status::SUCCESS) api->unload_module(module);
  }
}

}  // namespace

Trial try_loading(const Binary& binary, const std::vector<const Container*>& containers,
                  int device_index, Jit jit, const ProbeOptions& options) {
  if (containers.empty()) return {};
  const auto work = [&] {
    set_child_variable("CUDA_CACHE_DISABLE", "1");  // Asking must leave nothing behind.
    if (jit == Jit::disabled) {
      set_child_variable("CUDA_DISABLE_PTX_JIT", "1");
      set_child_variable("CUDA_DISABLE_JIT", nullptr);
    }
    load_each(binary, containers, device_index, options);
  };
  const auto extra = kTimePerLoad * static_cast<std::int64_t>(containers.size());
  const auto base = std::min<std::chrono::milliseconds>(options.timeout, kLongestTimeout);
  const ChildOutcome outcome = run_in_child(work, base + extra);

  Trial trial;
  trial.interruption = outcome.end == ChildOutcome::End::timed_out
                           ? "the driver did not answer in time"
                           : cat("the child process ended early (", outcome.detail, ')');
  for (std::string_view line : outcome.lines) {
    if (consume(line, kNoContext)) fail(ErrorCode::unavailable, std::string(line));
    if (consume(line, kUnread)) {
      trial.interruption =
          cat("only a file on disk can be handed over, and this is none (", line, ')');
    } else if (const auto code = parse_number(line);
               code && trial.codes.size() < containers.size()) {
      trial.codes.emplace(containers[trial.codes.size()], *code);
    }
  }
  return trial;
}

}  // namespace cuprobe
