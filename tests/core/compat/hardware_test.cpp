// What an H100 with a CUDA 13.0 driver did, under each JIT setting.
#include <algorithm>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

std::vector<std::pair<std::string, Platform>> settings_by_column_suffix() {
  const Platform plain = platform("H100", "13.0");
  Platform disabled = plain;
  disabled.jit.disabled_by = "CUDA_DISABLE_PTX_JIT";
  Platform forced = plain;
  forced.jit.forced_by = "CUDA_FORCE_PTX_JIT";
  return {{"", plain}, {"_jit_disabled", disabled}, {"_jit_forced", forced}};
}

}  // namespace

TEST_SUITE_BEGIN("compat");

TEST_CASE("every program gets the hardware's verdict and error") {
  const std::vector<Row> rows = read_table("programs/outcomes.tsv");
  REQUIRE(rows.size() == 25);
  for (const Row& row : rows) {
    const Binary binary = must(inspect_file(fixture("programs/bin/" + row.at("name"))));
    for (const auto& setting : settings_by_column_suffix()) {
      INFO(row.at("name"), setting.first);
      const Assessment result = assess(binary, setting.second);
      CHECK(verdict(result) == row.at("verdict" + setting.first));
      if (setting.first.empty()) CHECK(result.passed == (row.at("check_exit") == "0"));
      if (result.units.fails == 0) continue;
      const std::vector<std::string> codes = words(row.at("printed" + setting.first));
      CHECK(std::to_string(result.cuda_error.value_or(0)) ==
            *std::max_element(codes.begin(), codes.end()));
    }
  }
}

TEST_CASE("every container gets the image that the driver chose") {
  const std::vector<Row> rows = read_table("selection/choices.tsv");
  REQUIRE(rows.size() > 400);
  for (const Row& row : rows) {
    std::string entries;
    for (const std::string& name : words(row.at("images"))) {
      entries += read_file(fixture("selection/images/" + name + ".fatbin")).substr(16);
    }
    const Binary binary = must(inspect(container_of(entries)));
    for (const auto& setting : settings_by_column_suffix()) {
      INFO(row.at("images"), setting.first);
      const Assessment result = assess(binary, setting.second);
      const std::string ran = row.at("ran" + setting.first);
      CHECK((result.cuda_error ? std::to_string(*result.cuda_error) : spelled(result.selected)) ==
            ran.substr(0, ran.find('-')));
    }
  }
}

TEST_CASE("the JIT variables are read as the driver reads them") {
  CHECK_FALSE(jit_settings_from_environment().forced_by);
  for (const char* name : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"}) {
    for (const std::string value : {"1", " 1", "1x", "0", "2", "", "true"}) {
      const Variable set(name, value);
      CHECK(jit_settings_from_environment().forced_by.has_value() ==
            (value.find('1') != std::string::npos));
    }
  }
  for (const char* name : {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}) {
    for (const std::string value : {"1", "1x", "0", ""}) {
      const Variable set(name, value);
      CHECK(jit_settings_from_environment().disabled_by.has_value() == (value == "1"));
    }
  }
}

TEST_CASE("of two names for one switch, the one with PTX in it decides") {
  for (const std::string value : {"1", "0", "x"}) {
    const Variable decides("CUDA_DISABLE_PTX_JIT", value);
    const Variable yields("CUDA_DISABLE_JIT", value == "1" ? "0" : "1");
    CHECK(jit_settings_from_environment().disabled_by.has_value() == (value == "1"));
  }
}

TEST_CASE("a link at load time fails where nothing of the device runtime fits") {
  Binary binary = binary_of({"sm_90", "sm_90 compute_90", "sm_90 compute_121"});
  binary.containers[0].role = Role::linked;
  binary.containers[1].role = Role::relocatable;
  binary.containers[2].role = Role::device_runtime;
  Platform where = platform("H100", "13.0");
  CHECK(verdict(assess(binary, where)) == "native");
  where.jit.forced_by = "CUDA_FORCE_PTX_JIT";
  CHECK(verdict(assess(binary, where)) == "fails");
  CHECK(assess(binary, where).cuda_error == 300);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
