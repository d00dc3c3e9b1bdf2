#include "core/base/paths.hpp"

#include <doctest/doctest.h>

#include <ostream>

#include "core/base/text.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("base");

TEST_CASE("a path is made normal without a look at any file") {
  CHECK(normal_path("./a//b/../c/") == "a/c");
  CHECK(normal_path("a/../../b") == "../b");
  CHECK(normal_path("/../a") == "/a");
  CHECK(normal_path("a/..") == ".");
  CHECK(normal_path("/") == "/");
}

TEST_CASE("backslashes and drives mean something on Windows alone") {
  CHECK(with_slashes(R"(a\b)") == (kIsWindows ? "a/b" : R"(a\b)"));
  CHECK(is_absolute("C:/a") == kIsWindows);
  CHECK(is_absolute(R"(\\server\share)") == kIsWindows);
  CHECK(is_absolute("/a"));
  CHECK_FALSE(is_absolute("a/b"));
}

TEST_CASE("a glob matches as a shell's does, but across slashes") {
  const std::pair<const char*, const char*> matching[] = {
      {"*.so*", "lib/liba.so.1"},
      {"sm_[89]?", "sm_90"},
      {"[!a-c]", "d"},
      {"[]a]", "]"},
      {"[a-]", "-"},
      {"[[:digit:]x]", "7"},
      {R"(\*)", "*"},
      {"[a", "[a"},
      {"?", "核"},
      {"[ä-ö]", "é"},
      {"a*b*c", "abbc"},
      {"*", ""},
  };
  for (const auto& row : matching) CHECK_MESSAGE(glob_matches(row.first, row.second), row.first);
  const std::pair<const char*, const char*> differing[] = {
      {"*.so", "a.so.1"}, {"[^a-c]", "b"}, {R"(\*)", "a"},       {"?", ""},
      {"", "a"},          {"a", "a/b"},    {"[[:upper:]]", "a"},
  };
  for (const auto& row : differing)
    CHECK_FALSE_MESSAGE(glob_matches(row.first, row.second), row.first);
}

TEST_CASE("a glob that matches a folder matches what is in it") {
  CHECK(glob_matches_leading("te?ts", "tests/a/b"));
  CHECK(glob_matches_leading("*/a", "tests/a/b"));
  CHECK_FALSE(glob_matches_leading("test", "tests/a"));
}

TEST_CASE("many stars do not make a glob search for ever") {
  CHECK_FALSE(
      glob_matches(join(std::vector<std::string>(60, "a"), "*") + "*b", std::string(500, 'a')));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
