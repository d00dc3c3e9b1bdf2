// Creates a context on one GPU, to see whether it accepts work.
#include "core/driver/contexts.hpp"

#include <cstddef>

#include <cuprobe/probe.hpp>

#include "core/nvidia/api.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {

ContextTrial enter_context(const Api& api, int index) {
  ContextTrial trial;
  trial.index = index;
  if (!api.retain_context || !api.set_context) {
    trial.reason = "libcuda lacks the calls that create a context";
    return trial;
  }
  int handle = 0;
  void* context = nullptr;
  int code = api.device(&handle, index);
  if (code == status::SUCCESS) code = api.retain_context(&context, handle);
  if (code == status::SUCCESS) code = api.set_context(context);
  trial.created = code == status::SUCCESS;
  if (code != status::SUCCESS) {
    trial.cuda_error = code;
    trial.reason = "creating a context gave " + explain_status(code);
  }
  return trial;
}

ContextTrial try_context(const Api& api, int index) {
  ContextTrial trial = enter_context(api, index);
  if (trial.created != true) return trial;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (!api.memory_info) {
    trial.reason = "libcuda lacks the call that gives free memory";
  } else if (const int code = api.memory_info(&free_bytes, &total_bytes); code != status::SUCCESS) {
    trial.cuda_error = code;
    trial.reason = "cuMemGetInfo gave " + explain_status(code);
  } else {
    trial.free_memory_bytes = free_bytes;
  }
  if (int handle = 0; api.release_context && api.device(&handle, index) == status::SUCCESS) {
    api.release_context(handle);
  }
  return trial;
}

}  // namespace cuprobe
