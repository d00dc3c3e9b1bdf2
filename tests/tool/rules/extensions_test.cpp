// Add-ons and plug-ins that do not fit their framework.
#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("an extension needs each of its symbols in the installed PyTorch") {
  MadeSurvey survey;
  SurveyedFile& c10 = survey.kernels(survey.package("torch", "2.9.1"), "torch/libc10.so", {9});
  SurveyedFile& module = survey.kernels(survey.package("ops", "1", {"torch"}), "ops/_C.so", {9});
  module.linkage.needed = {"libc10.so"};
  set_symbols(module, {}, {"_ZN3c104stepEi"});
  set_symbols(c10, {"_ZN3c104stepEi"});
  CHECK(survey.findings() == "");
  set_symbols(c10, {"_ZN3c104stepEl"});
  CHECK(survey.findings() == "error built_for_other_framework ops");
  c10.symbols.reset();
  CHECK(survey.findings() == "");
}

TEST_CASE("torchaudio refuses a PyTorch for another CUDA") {
  MadeSurvey survey;
  Distribution& torch = survey.package("torch", "2.9.1");
  survey.kernels(torch, "torch/libtorch_cuda.so", {9});
  torch.cuda = survey.package("torchaudio", "2.9.1", {"torch"}).cuda = CudaVersion{12, 8};
  CHECK(survey.findings() == "");
  torch.cuda = CudaVersion{12, 6};
  CHECK(survey.findings() == "error built_for_other_framework torchaudio");
}

TEST_CASE("jaxlib uses only the plug-in of its own release") {
  MadeSurvey survey;
  Distribution& jaxlib = survey.package("jaxlib", "0.12.1");
  survey.kernels(survey.package("jax-cuda13-plugin", "0.12.1"), "plugin.so", {9});
  CHECK(survey.findings() == "");
  jaxlib.version = "0.10.2";
  CHECK(survey.findings() == "error built_for_other_framework jax-cuda13-plugin");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
