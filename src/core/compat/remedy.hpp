// The smallest change that mends a failure or avoids a JIT: decided as data, and then worded.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/compat/units.hpp"

namespace cuprobe {

/// The toolkits that build for some GPUs, and whose code their drivers take.
struct Toolkits {
  std::optional<CudaVersion> first;  ///< Empty for a GPU that is newer than our tables.
  std::optional<int> last_major;     ///< Empty where the newest will do.

  bool is_empty() const { return first && last_major && *last_major < first->major; }
};

/// Each member that is set is one way out.
struct Remedy {
  enum class Build {
    none,
    add_target,
    link_target,    ///< The same, with a device link.
    other_release,  ///< The same, for one of NVIDIA's libraries.
    older_toolkit,
    without_concat,
    without_zstd,
    widen_guard,
  };

  Build build = Build::none;
  std::vector<Target> targets;  ///< What a build needs, one for each GPU.
  std::vector<BuildFlags> flags;
  std::string known_build;  ///< A published build that serves the GPUs, where one is known.
  Toolkits toolkits;
  bool may_lack_features = false;    ///< Its source was built only for `a` and `f` targets.
  bool gpu_is_older = false;         ///< The GPU is older than every target of the code.
  std::optional<std::string> unset;  ///< A variable of the environment that stands in the way.
  std::optional<CudaVersion> newer_driver;
  std::optional<CudaVersion> older_driver;
  std::optional<Capability> jetson;  ///< The GPU, where its driver changes only with JetPack.
  bool compat_serves = false;        ///< cuda-compat can stand in for `newer_driver`.
};

/// `can_use_compat` says that the GPU supports forward compatibility.
Remedy remedy_for(const Unit& unit, const Binary& binary, const Platform& platform,
                  bool can_use_compat = false);

/// Widens `remedy` to one more GPU or driver, on which the code ends alike.
void merge(const Remedy& more, Remedy& remedy);

/// Who is to carry a remedy out.
enum class Audience {
  builder,
  installer,  ///< Cannot change how the code is built.
  generator,  ///< Runs something that compiles the code in memory.
};

/// Empty where there is nothing to mend, or we know of no way.
std::optional<Fix> fix_for(Audience audience, const Remedy& remedy);

/// The fewest flags that serve every one of these targets.
BuildFlags combine_flags(const std::vector<BuildFlags>& each);

/// The newest toolkit that built any of it.
std::optional<CudaVersion> newest_toolkit(const Binary& binary);

}  // namespace cuprobe
