// Describes a watched call of the driver, and one use of it.
#pragma once

#include <array>

#include "tool/watch/event.hpp"

namespace cuprobe::watch {

/// No watched call has more than eight arguments, and each is an integer or a pointer. So one
/// signature serves for all: what a call does not have is passed on, and ignored.
#define CUPROBE_PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h
#define CUPROBE_ARGUMENTS a, b, c, d, e, f, g, h
using DriverFunction = int (*)(CUPROBE_PARAMETERS);
using Arguments = std::array<void*, 8>;

inline constexpr int kAbsent = -1;

/// A Call is a row of calls.inc.
struct Call {
  const char* symbol;
  Action action;
  int subject_at;
  int text_at;
};

/// A Use is one call that the program makes, with the function that it is meant for.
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

}  // namespace cuprobe::watch
