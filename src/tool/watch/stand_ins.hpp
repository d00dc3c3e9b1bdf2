// Wraps the addresses of the driver's calls. A program has three ways to such a call: dlsym,
// cuGetProcAddress, and linking. Each is left to give its usual answer, which is then wrapped. So
// the program's own loader decides which libcuda it gets, if any, and which calls that has.
#pragma once

#include "tool/watch/driver_calls.hpp"

namespace cuprobe::watch {

/// Returns the row of calls.inc for a symbol, or null where that call is not watched.
const Call* find_call(const char* symbol);

/// Returns the address that the program gets in place of `real`.
void* offer(const Call& call, void* real, const void* caller);

/// Undoes offer(). Any other address is returned as it is.
const void* unwrapped(const void* address);

/// Makes the call and records it. Where it is cuGetProcAddress, this wraps the answer.
int dispatch(const Use& use);

/// Records that the file in which `caller` lies has asked for an address.
void record_request(const char* what, const void* caller);

}  // namespace cuprobe::watch
