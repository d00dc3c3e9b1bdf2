#pragma once

#include "core/seam.hpp"

namespace cuprobe {

/// A forked process that does a small job beside this one. It has every signal blocked, and no
/// descriptor but a socket to this process, which closes when the SideProcess or this process ends.
class SideProcess {
 public:
  /// `work` gets its end of the socket. It must not allocate, since other threads may hold locks.
  SideProcess(const char* name, const std::function<void(int)>& work);
  SideProcess(const SideProcess&) = delete;
  SideProcess& operator=(const SideProcess&) = delete;
  /// Waits for `work` to return.
  ~SideProcess();

  /// Both are -1 where it could not be started.
  int pid() const { return pid_; }
  int socket() const { return socket_.get(); }

 private:
  int pid_ = -1;
  Descriptor socket_;
};

}  // namespace cuprobe
