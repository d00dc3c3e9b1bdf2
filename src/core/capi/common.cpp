// The calls of <cuprobe/common.h>.
//
// The two files may be included in a host's own source, so nothing here opens a namespace for it.
#include <array>
#include <cstdio>
#include <string>
#include <string_view>

#include <cuprobe/common.h>
#include <cuprobe/log.hpp>
#include <cuprobe/version.hpp>

#include "core/capi/call.hpp"

namespace cuprobe::capi {
namespace {

// A fixed buffer, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error;

}  // namespace

cuprobe_status set_last_error(cuprobe_status status, const char* message) {
  // A program that links both shared libraries has this code twice. The public call leads to the
  // buffer that the program will read, which may be the other library's.
  char* const buffer = const_cast<char*>(cuprobe_last_error());
  (void)std::snprintf(buffer, last_error.size(), "%s", message);
  return status;
}

}  // namespace cuprobe::capi

const char* cuprobe_last_error() { return cuprobe::capi::last_error.data(); }

const char* cuprobe_library_version() { return cuprobe::library_version(); }

cuprobe_status cuprobe_options_new(cuprobe_options** out) {
  using namespace cuprobe::capi;
  return produce(out, [] { return new cuprobe_options; });
}

void cuprobe_options_free(cuprobe_options* options) { delete options; }

cuprobe_status cuprobe_options_set_driver_path(cuprobe_options* options, const char* path) {
  using namespace cuprobe::capi;
  return guard(
      [&] { required(options, "options")->probe.driver_path = required(path, "the path"); });
}

cuprobe_status cuprobe_options_set_runtime(cuprobe_options* options,
                                           cuprobe_runtime_query runtime) {
  using namespace cuprobe::capi;
  return guard([&] { required(options, "options")->probe.runtime = runtime; });
}

cuprobe_status cuprobe_set_log_callback(cuprobe_log_callback callback, void* user_data,
                                        cuprobe_log_level level) {
  using namespace cuprobe::capi;
  return guard([&] {
    if (callback == nullptr) return cuprobe::set_log_callback({});
    if (static_cast<unsigned>(level) > CUPROBE_LOG_OFF) refuse("there is no such log level");
    const auto forward = [=](cuprobe::LogLevel of_line, std::string_view message) {
      callback(static_cast<cuprobe_log_level>(of_line), std::string(message).c_str(), user_data);
    };
    cuprobe::set_log_callback(forward, static_cast<cuprobe::LogLevel>(level));
  });
}
