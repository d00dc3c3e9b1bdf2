// The one rule for passing.
#include <doctest/doctest.h>

#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("a pass needs a GPU, and code that was read and loads") {
  MadeSurvey survey;
  CHECK(survey.conclusion() == Conclusion::undecided);
  Question lenient = on("H100");
  lenient.allow_no_code = true;
  CHECK(survey.conclusion(lenient) == Conclusion::passed);
  lenient.policy.require_native = true;
  CHECK(survey.conclusion(lenient) == Conclusion::failed);

  survey.kernels(survey.package("a", "1"), "k.so", {9});
  CHECK(survey.conclusion() == Conclusion::passed);
  CHECK(survey.conclusion(on("A100")) == Conclusion::failed);
  CHECK(survey.conclusion(Question{}) == Conclusion::undecided);
}

TEST_CASE("what a limit kept from being read leaves a pass open, and a failure as it is") {
  MadeSurvey survey;
  survey.kernels(survey.package("a", "1"), "k.so", {9});
  survey.unread.push_back({"/project", 100'000});
  CHECK(survey.findings() == "warning input_not_read");
  CHECK(survey.conclusion() == Conclusion::undecided);
  CHECK(survey.conclusion(on("A100")) == Conclusion::failed);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
