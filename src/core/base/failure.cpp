// Throws failures, and words the ones that come from the system.
#include "core/base/failure.hpp"

#include <cstdint>
#include <new>
#include <ostream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <cuprobe/result.hpp>
#include <cuprobe/text.hpp>

#include "core/base/text.hpp"

namespace cuprobe {

const char* to_string(ErrorCode code) {
  return name_of(code, "invalid_argument", "unreadable", "damaged", "over_limit", "unavailable");
}

std::string to_string(const Error& error) {
  return printable(error.path.empty() ? error.cause : error.path + ": " + error.cause);
}

void detail::throw_error(const Error& error) { throw std::runtime_error(to_string(error)); }

std::ostream& operator<<(std::ostream& out, const Error& error) { return out << to_string(error); }

void fail(ErrorCode code, std::string cause) { throw Failure{code, std::move(cause)}; }

void fail_damaged(std::uint64_t offset, const std::string& cause) {
  fail(ErrorCode::damaged, cat("damaged at offset ", hex(offset), ": ", cause));
}

Error current_error(const std::string& path) {
  try {
    throw;
  } catch (Failure& failure) {
    return Error{failure.code, path, std::move(failure.cause)};
  } catch (const std::bad_alloc&) {
    return Error{ErrorCode::unavailable, path, "out of memory"};
  }
}

std::string system_message(int error) { return std::generic_category().message(error); }

}  // namespace cuprobe
