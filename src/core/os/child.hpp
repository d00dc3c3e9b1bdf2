// What the library and its child process say to each other. The child only opens libcuda and makes
// the calls that it is told to. Every decision stays in the library, so the child can be tiny.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/nvidia/api.hpp"

namespace cuprobe {

/// A request, which comes back as its own answer. A request may be followed by a payload.
struct Message {
  enum class Kind {
    open,   ///< Loads the library that the payload names. Sets `address`, and `text`.
    find,   ///< Replaces the library in `address` with its symbol that the payload names.
    call,   ///< Calls the function at `address`. Sets `status` to what that returns.
    ready,  ///< The child's first word.
    ended,  ///< The child's last word. `status` is how the process that held the driver ended.
  };
  /// An argument, or for an output the memory that it points to.
  using Argument = std::array<char, kTextBytes>;

  Kind kind = Kind::ready;
  Call call = Call::init;
  int status = 0;
  void* address = nullptr;  ///< In the child. Null where `open` or `find` failed.
  std::size_t payload_bytes = 0;
  alignas(std::max_align_t) std::array<Argument, 3> arguments{};
  std::array<char, 4096> text{};  ///< The library's path, or the loader's error.
};

/// A `void*` is a handle and travels as a value, and a `const void*` is the payload.
template <class T>
constexpr bool kIsOutput = std::is_pointer_v<T> && !std::is_void_v<std::remove_pointer_t<T>>;

template <class T>
T unpack(Message::Argument& argument, [[maybe_unused]] const char* payload) {
  if constexpr (kIsOutput<T>) {
    return static_cast<T>(static_cast<void*>(argument.data()));
  } else if constexpr (std::is_same_v<T, const void*>) {
    return payload;
  } else {
    T value{};
    std::memcpy(&value, argument.data(), sizeof value);
    return value;
  }
}

template <class... Parameters, std::size_t... kIndex>
int invoke_with(Message& message, const char* payload, std::index_sequence<kIndex...> /*each*/) {
  const auto function = reinterpret_cast<int (*)(Parameters...)>(message.address);
  return function(unpack<Parameters>(std::get<kIndex>(message.arguments), payload)...);
}

/// In the child: makes the call that `message` asks for. `payload` ends in a NUL.
inline int invoke(Message& message, const char* payload) {
  switch (message.call) {
#define CUPROBE_CALL(member, symbol, need, ...) \
  case Call::member:                            \
    return invoke_with<__VA_ARGS__>(message, payload, std::index_sequence_for<__VA_ARGS__>());
#include "core/nvidia/calls.inc"
#undef CUPROBE_CALL
  }
  return 0;
}

// A place for the driver where its hang or crash cannot take the host along.

/// Otherwise the child is a thread, so whatever it does to the driver it does to the host.
bool child_is_a_process();

/// A change to the child's environment. A null value removes the variable.
struct Setting {
  const char* name = nullptr;
  const char* value = nullptr;
};

/// Why a child no longer answers.
struct Loss {
  enum class Kind { timed_out, crashed, not_started };
  Kind kind = Kind::not_started;
  std::string detail;  ///< The signal, the exit status or the system's error. May be empty.
};

/// Destroying it ends the child, without a long wait.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  virtual ~Child() = default;

  /// Replaces a request with its answer. It must not be called again after a Loss.
  virtual std::optional<Loss> exchange(Message& message, std::string_view payload) = 0;
};

/// `timeout` bounds all waiting for the child, in sum. Where the child cannot be started, the first
/// exchange says so.
std::unique_ptr<Child> start_child(const std::vector<Setting>& settings,
                                   std::chrono::milliseconds timeout);

}  // namespace cuprobe
