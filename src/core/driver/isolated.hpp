// The driver in a child process, where its hang or crash cannot take the host along.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/probe.hpp>

#include "core/driver/libcuda.hpp"
#include "core/nvidia/api.hpp"
#include "core/os/child.hpp"

namespace cuprobe {

/// Longer timeouts are cut to this.
constexpr std::chrono::hours kLongestTimeout{24};

/// A child process in which to load libcuda. Each call of the Api that it gives is made there, so
/// the code that probes in this process probes in isolation too. It must outlive that Api.
class IsolatedDriver final : public DriverProcess {
 public:
  IsolatedDriver(const std::vector<Setting>& settings, std::chrono::milliseconds timeout);

  OpenedLibrary open(const std::string& name) override;
  Api resolve(void* library) override;

  /// The argument that hands `image` to the next call. A bare pointer would lack its size.
  const void* lend(std::string_view image);

  /// Once there is one, every call fails, and what the calls gave means nothing.
  const std::optional<Loss>& loss() const { return loss_; }

 private:
  bool exchange(Message& message, std::string_view payload);
  /// The address of a symbol in the child, or null.
  void* find(void* library, const char* symbol);
  template <class... Parameters>
  static int relay(const EntryPoint<Parameters...>& entry, Parameters... values);

  std::unique_ptr<Child> child_;
  std::string_view lent_;
  std::optional<Loss> loss_;
};

/// The GPUs on which the child tries to create a context.
enum class Contexts { none, exclusive, all };
IsolatedProbe probe_trying(Contexts contexts, const ProbeOptions& options);

/// `settings` change the child's environment.
IsolatedProbe probe_in_child(const std::vector<Setting>& settings, const ProbeOptions& options,
                             Contexts contexts);

}  // namespace cuprobe
