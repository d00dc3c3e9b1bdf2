// The steps that mend a problem, as values. How to type them depends on the environment's
// installer.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <cuprobe/version.hpp>

#include "tool/base/requirement.hpp"
#include "tool/facts/packages.hpp"
#include "tool/frameworks/pytorch.hpp"

namespace cuprobe {

struct Install {
  std::vector<Requirement> wanted;
  std::string index{};  ///< Empty for the installer's usual one.
};
struct Upgrade {
  Requirement wanted;
  std::vector<Requirement> limits;  ///< What the installer must keep to meanwhile.
};
/// Writes the same releases again, over whatever has replaced or removed their files.
struct Reinstall {
  std::vector<const Distribution*> packages;
};
struct Uninstall {
  std::vector<const Distribution*> packages;
};
/// Takes PyTorch and its companions from another index. The installer chooses their versions.
struct SwitchTorchBuild {
  TorchIndex index;
  std::vector<Requirement> wanted;
  std::vector<Requirement> limits;  ///< Other packages' requirements, as they stand.
  /// The old build's wheels whose files the new one's write over.
  std::vector<const Distribution*> displaced{};
};
struct InstallWithConda {
  std::vector<std::string> specs;
  std::optional<CudaVersion> driver;  ///< For the solver to assume, where the GPU is elsewhere.
  /// The major version of CUDA, where the solver offers these only to a system that has it.
  std::optional<int> system_cuda{};
};
struct AddToLibraryPath {
  std::vector<std::string> folders;
};
struct RemoveFromVariable {
  std::string variable;
  std::string entry;
  std::vector<std::string> other_entries;
};
struct SetVariable {
  std::string variable;
  std::optional<std::string> value;  ///< Empty unsets it.
};

using Action = std::variant<Install, Upgrade, Reinstall, Uninstall, SwitchTorchBuild,
                            InstallWithConda, AddToLibraryPath, RemoveFromVariable, SetVariable>;

struct Advice {
  const PythonEnvironment* environment = nullptr;
  std::vector<Action>
      actions{};  ///< In order. Empty where we know of nothing that is sure to work.
};

}  // namespace cuprobe
