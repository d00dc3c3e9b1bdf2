// Builds for the CPU, and damaged installations.
#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("a framework for the CPU is an error unless another package uses the GPU") {
  MadeSurvey survey;
  survey.file(survey.package("torch", "2.9.1"), "torch/lib/libtorch_cpu.so");
  survey.kernels(survey.package("nvidia-nccl-cu12", "2.27"), "libnccl.so.2", {9});
  CHECK(survey.findings() == "error cpu_only_build torch");
  survey.kernels(survey.package("fast", "1"), "fast/_C.so", {9});
  CHECK(survey.findings() == "warning cpu_only_build torch");
}

TEST_CASE("a library that was not read keeps a package from being called a build for the CPU") {
  MadeSurvey survey;
  Distribution& torch = survey.package("torch", "2.9.1");
  survey.file(torch, "torch/lib/libtorch_cpu.so");
  torch.has_unread_library = true;
  CHECK(survey.findings() == "warning no_device_code");
}

TEST_CASE("a package that has lost a library cannot be said to pass") {
  MadeSurvey survey;
  Distribution& package = survey.package("a", "1");
  survey.kernels(package, "one.so", {9});
  package.absent_libraries.push_back({package.root + "two.so", "two.so"});
  CHECK(survey.findings() == "warning package_incomplete a");
  CHECK(survey.conclusion() == Conclusion::undecided);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
