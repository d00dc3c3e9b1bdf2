// The calls of <cuprobe/header.h>.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include <cuprobe/header.h>
#include <cuprobe/header.hpp>
#include <cuprobe/log.hpp>
#include <cuprobe/runtime.h>
#include <cuprobe/version.hpp>

#include "core/capi/call.hpp"

using namespace cuprobe;
using namespace cuprobe::capi;

namespace {

// A fixed buffer, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error;

}  // namespace

char* capi::new_string(const std::string& text) {
  auto* const copy = static_cast<char*>(std::calloc(text.size() + 1, 1));
  if (copy == nullptr) throw std::bad_alloc();
  text.copy(copy, text.size());
  return copy;
}

void cuprobe_string_free(char* text) { std::free(text); }

const char* cuprobe_last_error() { return last_error.data(); }

cuprobe_status capi::set_last_error(cuprobe_status status, const char* message) {
  // A program that links both shared libraries has this code twice. The public call leads to the
  // buffer that the program will read, which may be the other library's.
  char* const buffer = const_cast<char*>(cuprobe_last_error());
  (void)std::snprintf(buffer, last_error.size(), "%s", message);
  return status;
}

const char* cuprobe_library_version() { return library_version(); }

cuprobe_status cuprobe_options_new(cuprobe_options** out) {
  return produce(out, [] { return new cuprobe_options; });
}

void cuprobe_options_free(cuprobe_options* options) { delete options; }

cuprobe_status cuprobe_options_set_driver_path(cuprobe_options* options, const char* path) {
  return guard(
      [&] { required(options, "options")->probe.driver_path = required(path, "the path"); });
}

cuprobe_status cuprobe_options_set_runtime(cuprobe_options* options,
                                           cuprobe_runtime_query runtime) {
  return guard([&] { required(options, "options")->probe.runtime = runtime; });
}

cuprobe_status cuprobe_set_log_callback(cuprobe_log_callback callback, void* user_data,
                                        cuprobe_log_level level) {
  return guard([&] {
    if (callback == nullptr) return set_log_callback({});
    if (static_cast<unsigned>(level) > CUPROBE_LOG_OFF) refuse("there is no such log level");
    const auto forward = [=](LogLevel of_line, std::string_view message) {
      callback(static_cast<cuprobe_log_level>(of_line), std::string(message).c_str(), user_data);
    };
    set_log_callback(forward, static_cast<LogLevel>(level));
  });
}

cuprobe_status cuprobe_header_line(const cuprobe_record* binary, const cuprobe_options* options,
                                   char** out) {
  return produce(out, [&] {
    const ProbeOptions chosen = or_defaults(options).probe;
    return new_string(binary != nullptr ? header_line(binary_of(binary), chosen)
                                        : header_line(chosen));
  });
}

cuprobe_status cuprobe_runs_natively(const cuprobe_options* options, int* out) {
  return guard([&] { *required(out, "out") = runs_natively(or_defaults(options).probe); });
}
