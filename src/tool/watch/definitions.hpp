// Finds the functions that this library stands in for.
#pragma once

namespace cuprobe::watch {

using Dlsym = void* (*)(void*, const char*);
/// libc's own, past every preloaded library.
Dlsym libc_dlsym();
/// The definition that the program would get without this library.
void* next_definition(const char* symbol);

/// Looks in a loaded file, and in the libraries that it needs.
void* find_through(const char* file, const char* symbol);

}  // namespace cuprobe::watch
