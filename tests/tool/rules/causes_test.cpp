// Which diagnostics follow from which.
#include "tool/rules/causes.hpp"

#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("the framework leads, and its libraries and add-ons follow from it") {
  MadeSurvey survey;
  survey.kernels(survey.package("nvidia-nccl-cu13", "2.28"), "libnccl.so.2", {9}, 13);
  survey.kernels(survey.package("add-on", "1", {"torch"}), "_C.so", {9}, 13);
  survey.kernels(survey.package("torch", "2.9.1", {"nvidia-nccl-cu13"}), "core.so", {9}, 13);
  survey.kernels(survey.package("unrelated", "1"), "k.so", {8});
  const Question question = on("H100", "550");
  const Situation situation(survey, question);
  const Judgement judgement = judge(situation);
  std::vector<std::string> causes;
  for (const RootCause& cause : root_causes(judgement.diagnostics, situation)) {
    causes.push_back(cat(cause.lead->package->name, " and ", cause.followers.size()));
  }
  CHECK(join(causes) == "torch and 2, unrelated and 0");
}

TEST_CASE("one of NVIDIA's wheels counts only while it is used, or is all that there is") {
  MadeSurvey survey;
  survey.kernels(survey.package("nvidia-nccl-cu13", "2.28"), "libnccl.so.2", {9}, 13);
  CHECK(survey.conclusion(on("H100", "550")) == Conclusion::failed);
  survey.kernels(survey.package("torch", "2.9.1"), "core.so", {9});
  CHECK(survey.findings(on("H100", "550")) == "note package_fails nvidia-nccl-cu13");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
