// Inside the library a failure is thrown, which keeps the parsers free of error plumbing.
// guarded() turns it into a Result at the public boundary.
#pragma once

#include <cstdint>
#include <optional>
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

/// The Failure or the lack of memory that is being handled. Any other exception is thrown on.
Error current_error(const std::string& path);

template <class Work>
auto guarded(const std::string& path, Work work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (...) {
    return current_error(path);
  }
}

/// What `work` gives, or `fallback` where it fails.
template <class T, class Work>
T guarded_or(T fallback, Work work) {
  auto done = guarded("", work);
  return done ? T(std::move(*done)) : std::move(fallback);
}

/// For work that gives nothing. Empty where it succeeds.
template <class Work>
std::optional<Error> failure_of(Work work) {
  const auto done = guarded("", [&] {
    work();
    return true;
  });
  return done ? std::nullopt : std::optional(done.error());
}

}  // namespace cuprobe
