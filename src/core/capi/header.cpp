// The calls of <cuprobe/header.h>.
#include "core/capi/header.hpp"

#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#include <cuprobe/header.h>
#include <cuprobe/header.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/capi/call.hpp"

namespace cuprobe::capi {
namespace {

std::string compiled_targets() {
  const Summary summary = summarize(unwrap(inspect_self()));
  std::vector<Target> targets;
  add_targets(summary, targets);
  if (targets.empty() && summary.unknown) refuse(printable(*summary.unknown), CUPROBE_NOT_KNOWN);
  return join(targets, ",");
}

}  // namespace

char* new_string(const std::string& text) {
  auto* const copy = static_cast<char*>(std::calloc(text.size() + 1, 1));
  if (copy == nullptr) throw std::bad_alloc();
  text.copy(copy, text.size());
  return copy;
}

}  // namespace cuprobe::capi

cuprobe_status cuprobe_header_line(const cuprobe_record* binary, const cuprobe_options* options,
                                   char** out) {
  using namespace cuprobe::capi;
  return produce(out, [&] {
    const cuprobe::ProbeOptions chosen = or_defaults(options).probe;
    return new_string(binary != nullptr ? header_line(binary_of(binary), chosen)
                                        : header_line(chosen));
  });
}

cuprobe_status cuprobe_runs_natively(const cuprobe_options* options, int* out) {
  using namespace cuprobe::capi;
  return guard([&] { *required(out, "out") = runs_natively(or_defaults(options).probe); });
}

cuprobe_status cuprobe_compiled_targets(char** out) {
  using namespace cuprobe::capi;
  return produce(out, [] { return new_string(compiled_targets()); });
}

void cuprobe_string_free(char* text) { std::free(text); }
