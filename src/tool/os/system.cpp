// Chooses this system's files.

#if defined(_WIN32)
#include "tool/os/no_watching.cpp"
#include "tool/os/windows.cpp"
#elif defined(__APPLE__)
#include "tool/os/no_watching.cpp"
#include "tool/os/posix.cpp"
#else
#include "tool/os/linux.cpp"
#include "tool/os/posix.cpp"
#endif
