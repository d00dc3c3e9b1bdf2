// Evaluates the NVIDIA_REQUIRE_ variables as libnvidia-container does.
#include "tool/rules/container_runtime.hpp"

#include <string_view>
#include <utility>

#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/version.hpp"

namespace cuprobe {
namespace {

/// What the container runtime compares a requirement with.
struct ContainerHost {
  CudaVersion cuda;
  Capability gpu;
  std::vector<std::string_view> brands;  ///< Those that the GPU may have. Empty for any.
};

struct Operator {
  std::string_view text;
  bool if_less, if_equal, if_greater;
};

constexpr Operator kOperators[] = {
    {">=", false, true, true}, {"<=", true, true, false}, {"!=", true, false, true},
    {"=", false, true, false}, {">", false, false, true}, {"<", true, false, false},
};

bool holds(const Version& have, const Operator& comparison, const Version& wanted) {
  if (have == wanted) return comparison.if_equal;
  return have < wanted ? comparison.if_less : comparison.if_greater;
}

bool may_hold(std::string_view condition, const ContainerHost& host) {
  const std::string_view key = condition.substr(0, condition.find_first_of("<>=!"));
  std::string_view value = condition.substr(key.size());
  const Operator* comparison =
      find_first(kOperators, [&](const Operator& o) { return starts_with(value, o.text); });
  if (comparison == nullptr) return true;
  value.remove_prefix(comparison->text.size());

  if (key == "brand") {
    const auto fits = [&](std::string_view brand) {
      return (brand == value) == comparison->if_equal;
    };
    return host.brands.empty() || any(host.brands, fits);
  }
  const Version wanted(parse_dotted(value));
  if (!wanted.is_known()) return true;
  if (key == "cuda") return holds({host.cuda.major, host.cuda.minor}, *comparison, wanted);
  if (key == "arch") return holds({host.gpu.major, host.gpu.minor}, *comparison, wanted);
  const auto branch = driver_release(host.cuda);
  if (key != "driver" || !branch) return true;
  // Only the branch is known: 535.x may lie on either side of 535.104.
  return (wanted.size() > 1 && wanted[0] == *branch) || holds({*branch, 1}, *comparison, wanted);
}

/// The driver gives a data-centre GPU one of several brands, but never one of a desktop's.
std::vector<std::string_view> brands_of(const Column& column) {
  if (is_geforce(column)) return {"geforce", "geforcertx"};
  if (!can_use_compat(column)) return {};
  return {"tesla", "nvidia", "unknown", "grid", "vapps", "vpc", "vcs", "vws", "cloudgaming"};
}

}  // namespace

std::vector<ImageRequirement> requirements_of(const ContainerImage& image) {
  if (is_one_of("1 t true", lower(image.variable("NVIDIA_DISABLE_REQUIRE").value_or("")))) {
    return {};
  }
  std::vector<ImageRequirement> requirements;
  for (const std::string_view entry : image.env) {
    const std::string_view name = entry.substr(0, entry.find('='));
    if (!starts_with(name, "NVIDIA_REQUIRE_") || starts_with(name, "NVIDIA_REQUIRE_JETPACK")) {
      continue;
    }
    ImageRequirement requirement{std::string(name), {}};
    for (const std::string_view clause : split(clip(entry, {name.size() + 1, entry.size()}), ' ')) {
      if (!trim(clause).empty()) requirement.clauses.emplace_back(trim(clause));
    }
    if (!requirement.clauses.empty()) requirements.push_back(std::move(requirement));
  }
  const Version cuda = Version::of(image.variable("CUDA_VERSION").value_or(""));
  if (cuda.size() >= 2 && !image.variable("NVIDIA_REQUIRE_CUDA")) {
    requirements.push_back({"CUDA_VERSION", {cat("cuda>=", cuda.first(2))}, true});
  }
  return requirements;
}

bool may_meet(const ImageRequirement& requirement, const Column& column) {
  const ContainerHost host{*column.platform.driver, column.platform.gpu, brands_of(column)};
  return any(requirement.clauses, [&](const std::string& clause) {
    const std::string conditions = lower(clause);
    return !any(split(conditions, ','),
                [&](std::string_view condition) { return !may_hold(condition, host); });
  });
}

}  // namespace cuprobe
