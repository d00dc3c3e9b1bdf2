// Chooses this system's files.

#if defined(_WIN32)
#include "core/os/process.cpp"
#include "core/os/thread_child.cpp"
#include "core/os/windows.cpp"
#include "core/os/windows_child.cpp"
#include "core/os/windows_process.cpp"
#elif defined(__APPLE__)
#include "core/os/macos.cpp"
#include "core/os/posix.cpp"
#include "core/os/thread_child.cpp"
#else
#include "core/os/helper.cpp"
#include "core/os/linux.cpp"
#include "core/os/linux_child.cpp"
#include "core/os/posix.cpp"
#include "core/os/process.cpp"
#endif
