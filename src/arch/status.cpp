#include "arch/status.hpp"

#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

struct StatusRow {
  int code;
  std::string_view name;
  std::string_view usual_cause;
};

constexpr StatusRow kStatuses[] = {
#define CUPROBE_STATUS(value, name, usual_cause) {value, #name, usual_cause},
#include "arch/statuses.inc"
#undef CUPROBE_STATUS
};

const StatusRow* find_status(int code) {
  return find_first(kStatuses, [&](const StatusRow& row) { return row.code == code; });
}

}  // namespace

std::string status_name(int code) {
  const StatusRow* row = find_status(code);
  return cat("error ", code, row != nullptr ? cat(" (CUDA_ERROR_", row->name, ')') : "");
}

std::string explain_status(int code) {
  const StatusRow* row = find_status(code);
  if (row == nullptr || row->usual_cause.empty()) return status_name(code);
  return cat(status_name(code), ": ", row->usual_cause);
}

}  // namespace cuprobe
