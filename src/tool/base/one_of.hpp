// A value of one of many types.
#pragma once

#include <any>
#include <type_traits>
#include <utility>

namespace cuprobe {

/// A std::variant of thirty types is slow to compile, and has more symbols than an unoptimised
/// object for Windows can hold. This keeps what matters of one: a visitor must take every type.
template <class First, class... Others>
class OneOf {
  template <class Kind>
  using IfListed =
      std::enable_if_t<std::is_same_v<Kind, First> || (std::is_same_v<Kind, Others> || ...), Kind>;

 public:
  OneOf() : value_(First()) {}
  template <class Kind, class = IfListed<Kind>>
  OneOf(Kind value) : value_(std::move(value)) {}

  /// Null where it holds another type.
  template <class Kind>
  const IfListed<Kind>* as() const {
    return std::any_cast<Kind>(&value_);
  }
  template <class Kind>
  IfListed<Kind>* as() {
    return std::any_cast<Kind>(&value_);
  }

  template <class Visitor>
  auto visit(Visitor visitor) const {
    decltype(visitor(*as<First>())) result;
    const auto visit_if_held = [&](const auto* value) {
      if (value != nullptr) result = visitor(*value);
    };
    (visit_if_held(as<First>()), ..., visit_if_held(as<Others>()));
    return result;
  }

 private:
  std::any value_;
};

}  // namespace cuprobe
