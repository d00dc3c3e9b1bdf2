// What each file with device code is to its package.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>

#include "tool/facts/survey.hpp"

namespace cuprobe {

/// What a file is to its package. This depends on no GPU. docs/how-it-decides/packages.md gives the
/// rules.
struct PackagePart {
  enum class Kind {
    core,       ///< The package is of no use without it.
    candidate,  ///< One of several narrow files, of which one that loads is enough.
    module,     ///< Built for some GPUs only, on purpose.
    extra,      ///< Never loaded, or one of NVIDIA's optional libraries.
    data,       ///< Cubins or PTX that the package loads by its own choice.
  };

  const SurveyedCode* file = nullptr;
  const Binary* binary = nullptr;  ///< That file's.
  Kind kind = Kind::core;
  /// Where the package was built GPU by GPU: whether each container is one that must load for the
  /// file to be of use. Empty where the file's own verdict decides.
  std::vector<bool> usual;
  /// Where NVIDIA's static libraries are linked in, the targets that the package's own kernels were
  /// built for, as another of its files shows them. Otherwise empty.
  std::vector<Target> own_targets;
  bool is_linked = false;  ///< Another file of the package needs it.
  /// Shared by the files of which the package picks one, such as one for each CUDA version.
  std::optional<std::size_t> alternatives;
};

/// `linked` are the names that the package's files need, with or without device code of their own.
/// `has_users` says that other packages rely on this one, and so may do without a part of it.
std::vector<PackagePart> parts_of(const std::vector<const SurveyedCode*>& files,
                                  const std::set<std::string>& linked, bool has_users);

/// Those that the CUDA runtime loads, which is the measure of a file's size.
std::size_t count_units(const Binary& binary);

inline bool is_embedded(const Container& container) { return container.role == Role::embedded; }

/// Whether it has device code other than PTX that it keeps as text, as compilers keep their
/// samples.
bool has_compiled_code(const Binary& binary);

}  // namespace cuprobe
