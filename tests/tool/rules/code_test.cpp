// The verdicts on packages.
#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("a narrow file is a module until another file links it") {
  MadeSurvey survey;
  const Distribution& package = survey.package("a", "1");
  survey.kernels(package, "libwide.so", {6, 7, 8, 9});
  survey.kernels(package, "libnew.so", {8, 9});
  CHECK(survey.findings() == "");
  CHECK(survey.findings(on("V100")) == "note package_limited a");
  survey.file(package, "_C.so").linkage.needed = {"libnew.so"};
  CHECK(survey.findings(on("V100")) == "error package_fails a");
}

TEST_CASE("a package that only moves memory may need none of its few kernels") {
  MadeSurvey survey;
  const Distribution& package = survey.package("mover", "1");
  survey.kernels(package, "libring.so", {9});
  SurveyedFile& main = survey.file(package, "libmover.so");
  main.linkage.needed = {"libcudart.so.12"};
  CHECK(survey.findings(on("A100")) == "warning package_unknown mover");
  main.linkage.needed.emplace_back("libcublas.so.12");
  CHECK(survey.findings(on("A100")) == "error package_fails mover");
}

TEST_CASE("a library of nothing but LTO IR is for a linker, and decides nothing") {
  MadeSurvey survey;
  const Distribution& package = survey.package("a", "1");
  survey.kernels(package, "libhost.so", {9});
  survey.kernels(package, "libdevice.tilelib", {9});
  survey.code.back().binary.containers[0].images[0].target.kind = ImageKind::lto;
  CHECK(survey.conclusion() == Conclusion::passed);
}

TEST_CASE("NPP is one of NVIDIA's libraries, so nobody is told to rebuild it") {
  MadeSurvey survey;
  survey.kernels(survey.package("npp", "1"), "libnppig.so.13", {8});
  const Question question = on("H100");
  const Verdicts verdicts = judge_code(Situation(survey, question));
  const std::optional<Fix>& fix = verdicts.files.at(0).outcomes.at(0).assessment.fix;
  REQUIRE(fix);
  CHECK_FALSE(fix->add);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
