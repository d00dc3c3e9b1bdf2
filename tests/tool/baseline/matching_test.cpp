// Which file of a baseline a file of today is.
#include <doctest/doctest.h>

#include <ostream>

#include "tool/baseline/baseline.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("baseline");

TEST_CASE("a file is known again without its versions and hashes") {
  const auto matches = match_files({"a/k_cuda126.so", "a/libk-1a2b3c4d.so.1"},
                                   {"a/libk-9f8e7d6c.so.2", "a/k_cuda130.so"});
  CHECK(matches[0] == 1);
  CHECK_FALSE(matches[1]);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
