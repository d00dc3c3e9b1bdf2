#include "core/base/paths.hpp"

#include <doctest/doctest.h>

#include <ostream>

#include "core/base/platform.hpp"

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

TEST_SUITE_END();

}  // namespace cuprobe::test
