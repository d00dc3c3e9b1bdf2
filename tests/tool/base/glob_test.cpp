// Patterns for names and paths.
#include "tool/base/glob.hpp"

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <vector>

#include "core/base/text.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("base");

TEST_CASE("a star matches across slashes, and nothing else is special but a question mark") {
  CHECK(glob_matches("*.so*", "lib/liba.so.1"));
  CHECK(glob_matches("sm_9?", "sm_90"));
  CHECK(glob_matches("a*b*c", "abbc"));
  CHECK(glob_matches("*", ""));
  CHECK(glob_matches("[a]", "[a]"));
  CHECK_FALSE(glob_matches("[a]", "a"));
  CHECK_FALSE(glob_matches("*.so", "a.so.1"));
  CHECK_FALSE(glob_matches("?", ""));
  CHECK_FALSE(glob_matches("a", "a/b"));
}

TEST_CASE("a glob that matches a folder matches what is in it") {
  CHECK(glob_matches_leading("te?ts", "tests/a/b"));
  CHECK(glob_matches_leading("*/a", "tests/a/b"));
  CHECK_FALSE(glob_matches_leading("test", "tests/a"));
}

TEST_CASE("many stars do not make a glob search for ever") {
  const std::string glob = join(std::vector<std::string>(60, "a"), "*") + "*b";
  CHECK_FALSE(glob_matches(glob, std::string(500, 'a')));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
