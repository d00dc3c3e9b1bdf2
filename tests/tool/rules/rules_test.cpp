// What holds for all the rules together.
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <ostream>

#include "helpers/made_survey.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("rules");

TEST_CASE("the findings do not depend on the order of the facts") {
  const std::function<void(MadeSurvey&)> faults[] = {
      [](MadeSurvey& survey) { survey.kernels(survey.package("stale", "1"), "k.so", {8}); },
      [](MadeSurvey& survey) { survey.file(survey.package("jaxlib", "0.6"), "xla.so"); },
      [](MadeSurvey& survey) {
        add_need(survey.kernels(survey.package("b", "1"), "b.so", {9}), "libcublas.so.12");
      },
      [](MadeSurvey& survey) {
        add_need(survey.kernels(survey.package("a", "1"), "a.so", {9}), "libcufft.so.11");
      },
  };
  int order[] = {0, 1, 2, 3};
  do {
    MadeSurvey survey;
    for (const int place : order) faults[place](survey);
    CHECK(survey.findings() ==
          "error package_fails stale; error library_missing a; error library_missing b; "
          "warning cpu_only_build jaxlib");
  } while (std::next_permutation(std::begin(order), std::end(order)));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
