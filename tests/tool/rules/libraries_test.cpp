// Libraries that are missing, out of reach or of the wrong release.
#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("a missing library is certain only on this machine") {
  MadeSurvey survey;
  add_need(survey.kernels(survey.package("a", "1"), "_C.so", {9}), "libcublas.so.12");
  CHECK(survey.findings() == "error library_missing a");
  survey.is_local = false;
  CHECK(survey.findings() == "warning library_missing a");
  CHECK(survey.conclusion() == Conclusion::undecided);
}

TEST_CASE("a library that is installed must be in reach, and have the symbols") {
  MadeSurvey survey;
  SurveyedFile& cublas =
      survey.file(survey.package("nvidia-cublas-cu12", "12.8"), "libcublas.so.12");
  SurveyedFile& user = survey.kernels(survey.package("a", "1"), "_C.so", {9});
  Need& need = add_need(user, "libcublas.so.12", &cublas);
  set_symbols(user, {}, {"cublasCreate"}, "libcublas.so.12");
  set_symbols(cublas, {"cublasCreate"});
  CHECK(survey.findings() == "");
  need.is_in_reach = false;
  CHECK(survey.findings() == "error library_out_of_reach a");
  need.is_in_reach = true;
  set_symbols(cublas, {"cublasDestroy"});
  CHECK(survey.findings() == "error library_mismatch a");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
