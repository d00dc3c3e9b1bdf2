// Places within archives.
#include "tool/base/location.hpp"

#include <doctest/doctest.h>

#include <ostream>

namespace cuprobe::test {

TEST_SUITE_BEGIN("base");

TEST_CASE("an exclamation mark in a name is no step into an archive") {
  const Location member = Location("a-1!2.0.whl").member("a-1!2.0.dist-info/RECORD");
  CHECK(member.file_on_disk() == "a-1!2.0.whl");
  CHECK(member.folder().name() == "a-1!2.0.dist-info");
  CHECK(member.folder().folder().is_top());
}

TEST_SUITE_END();

}  // namespace cuprobe::test
