// Which packages need which: by their requirements, and by the libraries that their files get.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "tool/base/requirement.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"

namespace cuprobe {

/// One package's requirement on another.
struct Constraint {
  const Distribution* by;
  const Requirement* requirement;
};

class Relations {
 public:
  explicit Relations(const Survey& survey);

  /// Directly, or through other packages.
  bool depends_on(const Distribution* user, const Distribution* used) const;
  /// The packages that depend on it, in the order of their names.
  std::vector<const Distribution*> users_of(const Distribution* package) const;

  /// Whether it only carries NVIDIA's libraries for another package.
  bool is_nvidia_library(const Distribution* package) const { return carriers_.count(package) > 0; }
  /// Whether it is one of NVIDIA's wheels that an earlier framework left behind, or a back end that
  /// its user tries only on request. Neither decides whether the environment works.
  bool is_unused(const Distribution* package) const { return unused_.count(package) > 0; }

  /// The package to name for a fault in this one: for one of NVIDIA's libraries, the framework
  /// that brought it.
  const Distribution* answerable_for(const Distribution* package) const;
  /// The package that the user asked the installer for, and that brought this one. Null where that
  /// is this one, or is not known.
  const Distribution* requested_for(const Distribution* package) const;

  /// What the packages of an environment ask of the version of one of them. A requirement under a
  /// condition that the installed version does not meet is for another platform, and is left out.
  std::vector<Constraint> constraints_on(std::string_view name,
                                         const PythonEnvironment* environment) const;

 private:
  void add_requirements();
  void add_links();
  void find_carriers();
  void find_unused();

  const Survey& survey_;
  std::vector<Constraint> in_force_;
  std::map<const Distribution*, std::set<const Distribution*>> direct_users_;
  std::set<const Distribution*> carriers_;
  std::set<const Distribution*> unused_;
};

/// Whether a version meets every one of the constraints.
bool admits(const std::vector<Constraint>& constraints, std::string_view version);

}  // namespace cuprobe
