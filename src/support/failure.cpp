#include "support/failure.hpp"

#include <system_error>

#include "support/strings.hpp"

namespace cuprobe {

void fail(ErrorCode code, std::string cause) { throw Failure{code, std::move(cause)}; }

void fail_damaged(std::uint64_t offset, const std::string& cause) {
  fail(ErrorCode::damaged, cat("damaged at offset ", hex(offset), ": ", cause));
}

std::string system_message(int error) { return std::generic_category().message(error); }

}  // namespace cuprobe
