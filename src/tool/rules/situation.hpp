// All that a rule may look at.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/confirm.hpp>
#include <cuprobe/verdict.hpp>

#include "tool/facts/survey.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/relations.hpp"

namespace cuprobe {

/// What was asked of the driver, or read a second time, about one file on one column.
struct Evidence {
  std::shared_ptr<const Confirmation> confirmation;
  std::vector<std::string> missing_kernels;  ///< All of them. Empty where the sample stands.
};

/// Where the code is to run, and what counts as passing.
struct Question {
  Columns columns;
  Policy policy{};
  bool allow_no_code = false;
  bool has_unknown_gpu = false;     ///< A machine has a GPU that it could not describe.
  bool lacks_jit_compiler = false;  ///< This machine's driver is without its PTX compiler.
  std::optional<std::string> cache_disabled_by{};
  /// By a place in Survey::code and a place in `columns`.
  std::map<std::pair<std::size_t, std::size_t>, Evidence> evidence{};
};

struct Situation {
  Situation(const Survey& survey, const Question& question)
      : survey(survey), question(question), columns(question.columns), relations(survey) {}

  template <class Test>
  ColumnList columns_where(Test test) const {
    ColumnList places;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (test(columns[i])) places.push_back(i);
    }
    return places;
  }

  const Survey& survey;
  const Question& question;
  const Columns& columns;
  Relations relations;
};

}  // namespace cuprobe
