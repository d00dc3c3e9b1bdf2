// Chooses this system's files.

#if defined(_WIN32)
#include "tool/os/no_watching.cpp"
#include "tool/os/windows.cpp"
#elif defined(__APPLE__)
#include "tool/os/no_watching.cpp"
#include "tool/os/posix.cpp"
#else
#include "tool/os/foreground.cpp"
#include "tool/os/posix.cpp"
#include "tool/os/preload_folder.cpp"
#include "tool/os/privileges.cpp"
#include "tool/os/process_state.cpp"
#include "tool/os/side_process.cpp"
#endif
