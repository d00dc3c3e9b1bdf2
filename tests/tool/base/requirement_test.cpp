// Versions, and what one package asks of another.
#include "tool/base/requirement.hpp"

#include <doctest/doctest.h>

#include <ostream>

#include "tool/base/version.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("base");

TEST_CASE("a requirement is read in each way that metadata spells it") {
  for (const char* text :
       {"Torch_Vision>=0.2,<1", "torch-vision (>=0.2, <1)", "torch.vision >= 0.2, < 1"}) {
    CHECK(to_string(parse_requirement(text)) == "torch-vision>=0.2,<1");
  }
  const Requirement toolkit =
      parse_requirement(R"(cuda-toolkit[cublas,cudart]==13.*; extra == "ctk")");
  CHECK(toolkit.for_extra == "ctk");
  CHECK(to_string(toolkit) == "cuda-toolkit[cublas,cudart]==13.*");
}

TEST_CASE("versions compare by their numbers") {
  CHECK(Version::of("2.10.0") > Version::of("2.9.1+cu126"));
  CHECK(Version::of("2.9.0a0+git1234") == Version::of("2.9"));
  CHECK(admits(">=2.6,<2.9", "2.8.1"));
  CHECK(admits("==2.9.*", "2.9.1+cu126"));
  CHECK(admits("~=2.9.0", "2.9.5"));
  CHECK_FALSE(admits("~=2.9.0", "2.10.0"));
  CHECK_FALSE(admits("!=2.9.1", "2.9.1"));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
