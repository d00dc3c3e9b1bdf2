/// What a call that can fail returns.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <utility>

#include <cuprobe/enums.hpp>
#include <cuprobe/export.hpp>

namespace cuprobe {

/// What kind of thing went wrong.
enum class ErrorCode {
  invalid_argument,  ///< A name, version or index that means nothing.
  unreadable,        ///< An input that is missing, forbidden or not a regular file.
  damaged,           ///< An input that is cut short or corrupt.
  over_limit,        ///< An input past a documented limit.
  unavailable,       ///< The driver or the system could not answer.
};

/// The enumerator's name.
CUPROBE_API const char* to_string(ErrorCode code);

/// Why a call has no answer.
struct Error {
  ErrorCode code = ErrorCode::invalid_argument;
  std::string path;   ///< The input at fault; empty where there is none.
  std::string cause;  ///< One line, with the byte offset where a file is damaged.
};

/// "path: cause", safe to print on a terminal.
CUPROBE_API std::string to_string(const Error& error);
CUPROBE_API std::ostream& operator<<(std::ostream& out, const Error& error);

namespace detail {
/// It is out of line, so that this header compiles without exceptions.
[[noreturn]] CUPROBE_API void throw_error(const Error& error);
}  // namespace detail

/// A value or an Error. Test it before using either, or call value().
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  const T& operator*() const& { return *value_; }
  T& operator*() & { return *value_; }
  T operator*() && { return std::move(*value_); }
  const T* operator->() const { return &*value_; }
  T* operator->() { return &*value_; }
  const Error& error() const { return error_; }

  /// The value. Where there is none, it throws a `std::runtime_error` with the error's text.
  const T& value() const& {
    check();
    return *value_;
  }
  T& value() & {
    check();
    return *value_;
  }
  T value() && {
    check();
    return std::move(*value_);
  }

 private:
  void check() const {
    if (!value_) detail::throw_error(error_);
  }

  std::optional<T> value_;
  Error error_;
};

}  // namespace cuprobe
