// The compilers that make code while a program runs.
#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("a compiler is held against the GPU and against the driver") {
  MadeSurvey survey;
  survey.file(survey.package("nvrtc", "13.0"), "libnvrtc.so.13").compiler =
      Compiler{Compiler::Kind::nvrtc, false, {13, 0}, 88};
  CHECK(survey.findings() == "");
  CHECK(survey.findings(on("V100")) == "warning compiler_too_new nvrtc");
  CHECK(survey.findings(on("H100", "550")) == "warning compiler_too_new nvrtc");
}

TEST_CASE("a newer minor version is an error only for a user that takes nothing but PTX") {
  MadeSurvey survey;
  const Distribution& package = survey.package("a", "1");
  SurveyedFile& nvrtc = survey.file(package, "libnvrtc.so.12");
  nvrtc.compiler = Compiler{Compiler::Kind::nvrtc, false, {12, 8}, 93};
  SurveyedFile& user = survey.file(package, "jit.so");
  add_need(user, "libnvrtc.so.12", &nvrtc);
  set_symbols(user, {}, {"nvrtcGetPTX"}, "libnvrtc.so.12");
  CHECK(survey.findings(on("H100", "550")) == "error compiler_too_new a");
  user.names_cubin_call = true;
  CHECK(survey.findings(on("H100", "550")) == "");
}

TEST_CASE("Triton has no way round its ptxas") {
  MadeSurvey survey;
  SurveyedFile& ptxas = survey.file(survey.package("triton", "3.5.0"), "triton/ptxas");
  ptxas.compiler = Compiler{Compiler::Kind::ptxas, false, {12, 8}, 93};
  ptxas.triton.emplace();
  CHECK(survey.findings(on("B200")) == "");
  CHECK(survey.findings(on("GB10")) == "error compiler_too_old triton");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
