// The pages of `check` and `doctor`, which share one layout: the causes, then what was judged.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>

#include "tool/present/page.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {

/// All that a page of `check` or `doctor` is made from.
struct Outcome {
  const Situation& situation;
  const Judgement& judgement;
  const Inputs& inputs;
  const PageOptions& options;
};

/// The root causes in their order. Notes on optional parts are there only for a verbose page.
std::vector<Message> causes_of(const Outcome& outcome);

/// One for each diagnostic that `is_listed`, under the package that it is about.
std::vector<Finding> findings_of(const Outcome& outcome, bool (*is_listed)(const Diagnostic&));

Page check_page(const Outcome& outcome, const CheckReport& report);
Page doctor_page(const Outcome& outcome, const Diagnosis& diagnosis,
                 const std::vector<std::string>& notes);

}  // namespace cuprobe
