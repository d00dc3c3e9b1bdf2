// Forks a process that does a small job beside this one, on Linux.
#pragma once

#include <functional>

#include "core/os/files.hpp"

namespace cuprobe {

/// The process has every signal blocked. Its only descriptor is a socket to this process, which
/// closes when the SideProcess or this process ends.
class SideProcess {
 public:
  /// `work` gets its end of the socket. It must not allocate, since other threads may hold locks.
  SideProcess(const char* name, const std::function<void(int)>& work);
  SideProcess(const SideProcess&) = delete;
  SideProcess& operator=(const SideProcess&) = delete;
  /// Waits for `work` to return.
  ~SideProcess();

  /// Both are -1 where the process could not be started.
  int pid() const { return pid_; }
  int socket() const { return socket_.get(); }

 private:
  int pid_ = -1;
  Descriptor socket_;
};

}  // namespace cuprobe
