#pragma once

#include <array>
#include <cstdint>

#include "tool/watch/event.hpp"

namespace cuprobe::watch {

// What is recorded around each watched call of the driver.

/// No watched call has more than eight arguments, and each is an integer or a pointer. So one
/// signature serves for all: what a call does not have is passed on, and ignored.
#define CUPROBE_PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h
#define CUPROBE_ARGUMENTS a, b, c, d, e, f, g, h
using DriverFunction = int (*)(CUPROBE_PARAMETERS);
using Arguments = std::array<void*, 8>;

inline constexpr int kAbsent = -1;

/// A row of calls.inc.
struct Call {
  const char* symbol;
  Action action;
  int subject_at;
  int text_at;
};

/// One use of a Call.
struct Use {
  const Call& call;
  DriverFunction real;
  Arguments arguments;
  const void* caller;

  void* subject() const {
    return call.subject_at == kAbsent ? nullptr : arguments[call.subject_at];
  }
  const char* text() const {
    return call.text_at == kAbsent ? nullptr : static_cast<const char*>(arguments[call.text_at]);
  }
  int forward() const {
    const auto& [a, b, c, d, e, f, g, h] = arguments;
    return real(CUPROBE_ARGUMENTS);
  }
};

/// Makes the call, records it, and returns its result.
int forward_and_record(const Use& use);

/// Takes the calls that describe a GPU from this handle, if it has them.
void remember_driver(void* handle);

}  // namespace cuprobe::watch
