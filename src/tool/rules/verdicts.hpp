// Judges each package as a whole, and each other file by itself. It decides, and words nothing of a
// package.
#pragma once

#include "tool/rules/findings.hpp"
#include "tool/rules/parts.hpp"
#include "tool/rules/torch.hpp"

namespace cuprobe {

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
