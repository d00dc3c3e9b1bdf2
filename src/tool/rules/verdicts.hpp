// Judges each package as a whole, and each other file by itself. It decides, and words nothing of a
// package.
#pragma once

#include "tool/rules/findings.hpp"
#include "tool/rules/torch.hpp"

namespace cuprobe {

/// What a file is to its package. This depends on no GPU. docs/packages.md gives the rules.
struct PackagePart {
  enum class Kind {
    core,       ///< The package is of no use without it.
    candidate,  ///< One of several narrow files, of which one that loads is enough.
    module,     ///< Built for some GPUs only, on purpose.
    extra,      ///< A tool or an optional library of NVIDIA's.
    data,       ///< Cubins or PTX that the package loads by its own choice.
  };

  const CodeFile* file = nullptr;
  const Binary* binary = nullptr;  ///< That file's.
  std::string path;                ///< Within the package, since its own place must not matter.
  Kind kind = Kind::core;
  /// Where the package was built GPU by GPU: whether each container is one that must load for the
  /// file to be of use. Empty where the file's own verdict decides.
  std::vector<bool> usual;
  /// Shared by the files of which the package picks one, such as one for each CUDA version.
  std::optional<std::size_t> alternatives;
};

/// `linked` are the names that the package's files need, with or without device code of their own.
/// `has_users` says that other packages rely on this one, and so may do without a part of it.
std::vector<PackagePart> parts_of(const Package& package, const std::vector<const CodeFile*>& files,
                                  const std::set<std::string>& linked, bool has_users);

/// Those that the CUDA runtime loads, which is the measure of a file's size.
std::size_t count_units(const Binary& binary);

/// A file's place with the CUDA version in it blanked: the same for libops_cuda118.so and
/// libops_cuda126.so, and within a package for cu12/ops.so and cu13/ops.so.
struct CudaVariant {
  std::string text;
  std::optional<CudaVersion> version;  ///< Where the name has both of its numbers.
};
CudaVariant without_cuda_version(const Location& file, const Distribution* owner);

inline bool is_embedded(const Container& container) { return container.role == Role::embedded; }

/// What was asked of the driver, or read a second time, about one file on one column.
struct Evidence {
  std::shared_ptr<const Confirmation> confirmation;
  std::vector<std::string> missing_kernels;  ///< All of them. Empty where the sample stands.
};

struct Question {
  Columns columns;
  Policy policy{};
  std::optional<std::string> cache_disabled_by{};
  std::map<std::pair<std::size_t, std::size_t>, Evidence> evidence{};  ///< By file and column.
};

struct JudgedPackage {
  const Distribution* package = nullptr;
  std::vector<std::size_t> files;        ///< Indexes in Survey::code.
  std::vector<PackagePart> parts;        ///< One for each of those.
  std::vector<PackageOutcome> outcomes;  ///< One for each column, without its reason and its fix.
  std::vector<Remedy> remedies;          ///< Likewise.
  std::size_t users = 0;                 ///< The other packages that link or require it.

  std::optional<TorchBuild> better_build;

  bool is_nvidias() const;
};

struct Verdicts {
  std::vector<CheckedFile> files;       ///< In the order of Survey::code.
  std::vector<JudgedPackage> packages;  ///< The likeliest culprit first.
};

Verdicts judge_code(const Survey& survey, const Question& question);

/// Whether `a` is the better end: `native`, then `jit`, `unknown` and `fails`.
bool is_better(Verdict a, Verdict b);

}  // namespace cuprobe
