// What the sections and wrappers of each host format say about its containers.
#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

std::string roles_of(const Binary& binary) {
  std::string roles;
  for (const Container& container : binary.containers) {
    roles.append(roles.empty() ? "" : " ").append(to_string(container.role));
  }
  return roles;
}

}  // namespace

TEST_SUITE_BEGIN("binary");

TEST_CASE("Windows files get their roles from their sections and wrappers") {
  const std::pair<const char*, Format> files[] = {{"msvc.dll", Format::windows},
                                                  {"mingw.dll", Format::windows},
                                                  {"msvc.obj", Format::object},
                                                  {"big.obj", Format::object},
                                                  {"msvc.lib", Format::archive}};
  for (const auto& file : files) {
    const std::string name = file.first;
    INFO(name);
    const Binary binary = must(inspect_file(fixture("hosts/" + name)));
    CHECK(binary.format == file.second);
    CHECK(roles_of(binary) == "registered linked relocatable");
    // The sm_90 unit fails, and the object runs through its sm_80 link.
    const Assessment result = assess(binary, platform("A100"));
    CHECK(result.units.native == 1);
    CHECK(result.units.fails == 1);
    CHECK_FALSE(result.passed);
  }
}

TEST_CASE("a Windows file that is cut short is damaged") {
  for (const std::string name : {"msvc.dll", "msvc.obj", "big.obj"}) {
    const std::string whole = read_file(fixture("hosts/" + name));
    for (std::size_t size = 400; size < whole.size() - 1000; size += 211) {
      INFO(name, " cut to ", size);
      CHECK(error_of(inspect(whole.substr(0, size))).code == ErrorCode::damaged);
    }
  }
}

TEST_CASE("data that merely starts as a COFF object does is no object") {
  for (const char fill : {'\0', '.', 'x'}) {
    CHECK(must(inspect("\x64\x86" + std::string(500, fill))).format == Format::other);
  }
}

TEST_CASE("each of two device links serves its own objects") {
  const Binary binary = must(inspect_file(fixture("hosts/two_links.so")));
  CHECK(roles_of(binary) == "relocatable relocatable linked linked");
  CHECK(verdict(assess(binary, platform("A100"))) == "native");
  const Assessment on_hopper = assess(binary, platform("H100"));
  CHECK(verdict(on_hopper) == "partial");
  CHECK(on_hopper.missing_kernels == std::vector<std::string>{"second_kernel()"});
}

TEST_CASE("a BSD archive names its members") {
  const Binary binary = must(inspect_file(fixture("hosts/bsd.a")));
  REQUIRE(roles_of(binary) == "registered registered");
  CHECK(binary.containers[0].member == "nokernel.o");
  CHECK(binary.containers[1].member == "a member with a long name.o");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
