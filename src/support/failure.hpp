// Inside the library a failure is thrown, which keeps the parsers free of error plumbing.
// guarded() turns it into a Result at the public boundary.
#pragma once

#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include <cuprobe/result.hpp>

namespace cuprobe {

struct Failure {
  ErrorCode code;
  std::string cause;
};

[[noreturn]] void fail(ErrorCode code, std::string cause);
[[noreturn]] void fail_damaged(std::uint64_t offset, const std::string& cause);
/// The text of an `errno` value, without strerror's shared buffer.
std::string system_message(int error);

template <class Work>
auto guarded(const std::string& path, Work work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (Failure& failure) {
    return Error{failure.code, path, std::move(failure.cause)};
  } catch (const std::bad_alloc&) {
    return Error{ErrorCode::unavailable, path, "out of memory"};
  }
}

}  // namespace cuprobe
