// From diagnostics to actions.
#include "tool/advice/advice.hpp"

#include <doctest/doctest.h>

#include <ostream>
#include <variant>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("advice");

TEST_CASE("a missing library is asked for in the major version that is needed") {
  MadeSurvey survey;
  add_need(survey.kernels(survey.package("a", "1"), "_C.so", {9}), "libcublas.so.11");
  const Question question = on("H100");
  const Situation situation(survey, question);
  const Judgement judgement = judge(situation);
  const Advice advice = advise(judgement.diagnostics.at(0), situation);
  CHECK(std::get<Install>(advice.actions.at(0)).wanted.at(0).name == "nvidia-cublas-cu11");
}

TEST_CASE("PyTorch comes from the index whose builds still have the GPU") {
  MadeSurvey survey;
  survey.is_local = false;  // The indexes are for x86-64, which this machine need not be.
  Distribution& torch = survey.package("torch", "2.11.0");
  torch.cuda = CudaVersion{13, 0};
  survey.kernels(torch, "torch/lib/libtorch_cuda.so", {8, 9}, 13);
  const Question question = on("V100");
  const Situation situation(survey, question);
  const Judgement judgement = judge(situation);
  const Advice advice = advise(judgement.diagnostics.at(0), situation);
  CHECK(to_string(std::get<SwitchTorchBuild>(advice.actions.at(0)).index.cuda) == "12.6");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
