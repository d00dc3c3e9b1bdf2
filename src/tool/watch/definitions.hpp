// Finds the functions that this library stands in for.
//
// Other libraries stand in for the same functions, as profilers and GPU-sharing layers do. So there
// are two rules. A call of the program goes on to the next definition, which is the one that it
// would reach without us. A call that we make for ourselves goes to libc's, so that no other
// library sees it.
#pragma once

#include <dlfcn.h>

#include <atomic>

namespace cuprobe::watch {

/// Returns the first definition after this library that is unversioned or has one of glibc's
/// versions, or null. Within a file, the default version is preferred.
void* next_definition(const char* symbol);
/// Does the same for a reference to one version, such as "GLIBC_2.15".
void* next_definition_of_version(const char* symbol, const char* version);
/// Returns libc's own definition, or null.
void* libc_definition(const char* symbol);

/// Holds a function that is found at its first use. It needs no constructor to have run, because
/// other libraries call us from theirs.
template <class Function>
class Definition {
 public:
  constexpr Definition(void* (*find)(const char*), const char* symbol)
      : find_(find), symbol_(symbol) {}

  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(find_(symbol_));
    return function_;
  }

 private:
  void* (*find_)(const char*);
  const char* symbol_;
  std::atomic<Function*> function_{nullptr};
};

inline Definition<void*(const char*, int)> libc_dlopen{libc_definition, "dlopen"};
inline Definition<int(void*)> libc_dlclose{libc_definition, "dlclose"};
inline Definition<void*(void*, const char*)> libc_dlsym{libc_definition, "dlsym"};
inline Definition<void*(void*, const char*, const char*)> libc_dlvsym{libc_definition, "dlvsym"};
inline Definition<int(const void*, Dl_info*)> libc_dladdr{libc_definition, "dladdr"};
inline Definition<int(const void*, Dl_info*, void**, int)> libc_dladdr1{libc_definition, "dladdr1"};
inline Definition<char*()> libc_dlerror{libc_definition, "dlerror"};

/// Looks in a file that is loaded already, and in the libraries that it needs. The result is null
/// where the file or the symbol is missing. Either way, the loader's error is clear afterwards.
void* find_through(const char* file, const char* symbol);

}  // namespace cuprobe::watch
