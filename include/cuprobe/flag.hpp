/// A yes or no that may not be known.
#pragma once

#include <optional>

namespace cuprobe {

/// It is used as a `std::optional<bool>` is, except that `if (flag)` tests the value: it is false
/// where the answer is no, and where it is not known. `flag == false` holds only for a known no.
class Flag {
 public:
  constexpr Flag() = default;
  constexpr Flag(bool known) : value_(known) {}
  constexpr Flag(std::nullopt_t /*unknown*/) {}
  constexpr Flag(std::optional<bool> maybe) : value_(maybe) {}

  constexpr explicit operator bool() const { return value_or(false); }
  constexpr operator std::optional<bool>() const { return value_; }

  constexpr bool has_value() const { return value_.has_value(); }
  constexpr bool value_or(bool otherwise) const { return value_.value_or(otherwise); }
  constexpr bool value() const { return value_.value(); }
  constexpr bool operator*() const { return *value_; }
  void reset() { value_.reset(); }

  friend constexpr bool operator==(Flag a, Flag b) { return a.value_ == b.value_; }
  friend constexpr bool operator!=(Flag a, Flag b) { return a.value_ != b.value_; }

  // The standard's own operators would take a Flag for a value, which no empty optional equals.
  template <class T>
  friend constexpr bool operator==(const Flag& a, const std::optional<T>& b) {
    return a.value_ == b;
  }
  template <class T>
  friend constexpr bool operator!=(const Flag& a, const std::optional<T>& b) {
    return a.value_ != b;
  }
  template <class T>
  friend constexpr bool operator==(const std::optional<T>& a, const Flag& b) {
    return a == b.value_;
  }
  template <class T>
  friend constexpr bool operator!=(const std::optional<T>& a, const Flag& b) {
    return a != b.value_;
  }

 private:
  std::optional<bool> value_;
};

}  // namespace cuprobe
