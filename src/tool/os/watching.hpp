// Declares what `run` needs of the system. Only Linux has it; see no_watching.cpp for the others.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuprobe {

/// Only this user can enter the folder, and a library can be preloaded from it. It is removed with
/// its files when this object ends, and also when this process is killed.
class PreloadFolder {
 public:
  struct File {
    const char* name;
    std::string_view content;
  };

  virtual ~PreloadFolder() = default;
  virtual std::string path_of(const char* name) const = 0;
  /// Tells whether any process holds a lock on that file.
  virtual bool is_locked(const char* name) const = 0;
  virtual void remove(const char* name) const = 0;
};

/// Makes it in the first temporary folder that allows preloading, and fails where none does.
std::unique_ptr<PreloadFolder> make_preload_folder(const std::vector<PreloadFolder::File>& files);

/// An Ending says how a command ended.
struct Ending {
  int pid = 0;
  /// This is as a shell gives it: 128 + N for a signal, and 126 or 127 where it did not start.
  int status = 0;
  std::optional<int> signal;
  std::optional<std::string> start_error;
};

/// Runs a command as though it stood in this process's place: with its streams, terminal, signal
/// settings and environment, and `preload`, unless that is empty, at the front of `LD_PRELOAD`.
/// Signals to this thread are passed on, and this process stops while the command is stopped.
Ending run_in_foreground(const std::vector<std::string>& command, const std::string& preload);

bool is_running(int pid);
/// Tells whether it is setuid, setgid or has capabilities. The loader then ignores `LD_PRELOAD`.
bool gains_privileges(const std::string& program);

/// Whether a status, as a shell gives it, is that of a program that crashed.
bool is_status_of_crash(int exit_status);

}  // namespace cuprobe
