// A private copy of the fake driver, with the machine that it replays.
#pragma once

#include <string>

#include <cuprobe/probe.hpp>

#include "helpers/files.hpp"

namespace cuprobe::test {

struct MachineSpec {
  /// A JSON merge patch on the recording, such as R"({"cuInit": 803})".
  std::string patch = "{}";
  /// A merge patch on the recorded device, for each GPU.
  std::vector<std::string> devices = {"{}"};
  std::string recording = "h100";
  std::string exports = "current";  ///< Which of the fake's symbol lists.
};

/// A device patch for another name and capability.
std::string gpu_patch(const std::string& name, Capability capability, int sm_count = 100);

class FakeMachine {
 public:
  explicit FakeMachine(const MachineSpec& spec = {});

  /// Options that reach this copy. Each copy has a state of its own.
  const ProbeOptions& options() const { return options_; }

  bool is_initialised() const;
  int contexts_created() const;
  /// Gives the calling thread a context on this device.
  void make_current(int index) const;
  /// Takes or releases a lock that `cuInit` needs.
  void hold_lock(bool held) const;

 private:
  template <class Function>
  Function* symbol(const char* name) const;

  Scratch folder_;
  ProbeOptions options_;
};

}  // namespace cuprobe::test
