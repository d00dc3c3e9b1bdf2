// Follows the program's calls of dlopen.
#pragma once

namespace cuprobe::watch {

/// Records how this thread's last dlopen ended. It clears the loader's error, as the call will.
void before_calling_loader();

}  // namespace cuprobe::watch
