// Cubins that a program keeps as data.
#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

std::string cubin(const std::string& name) {
  return read_file(fixture("samples/" + name + ".cubin"));
}

}  // namespace

TEST_SUITE_BEGIN("binary");

TEST_CASE("cubins within a file are listed in order, at any alignment") {
  const std::string first = cubin("13.2/k_90a");
  const Binary binary = must(inspect(
      "odd" + first + container_for("sm_86") + "x" + cubin("12.8/k_100a") + "tail", {true}));
  REQUIRE(binary.containers.size() == 3);
  CHECK(binary.containers[0].role == Role::embedded);
  CHECK(binary.containers[0].offset == 3);
  CHECK(binary.containers[0].size_bytes == first.size());
  CHECK_FALSE(binary.containers[0].images.at(0).kernels.empty());
  CHECK(binary.containers[1].role == Role::loose);
  const Summary summary = summarize(binary);
  CHECK(spelled(summary.cubin) == "sm_86 sm_90a sm_100a");
  CHECK(summary.containers == 1);
  CHECK(summary.images == 3);
}

TEST_CASE("a cubin whose section headers come first ends with its last section") {
  const std::string usual = cubin("12.0/k_90a");
  std::uint64_t table = 0;
  std::memcpy(&table, &usual[40], sizeof table);
  std::string headers = usual.substr(table, std::size_t{64} * usual[60]);
  for (std::size_t at = 64 + 24; at < headers.size(); at += 64) {
    std::uint64_t offset = 0;
    std::memcpy(&offset, &headers[at], sizeof offset);
    put<std::uint64_t>(headers, at, offset + headers.size());
  }
  std::string moved = usual.substr(0, 64) + headers + usual.substr(64, table - 64);
  put<std::uint64_t>(moved, 32, 0);  // No program headers.
  put<std::uint16_t>(moved, 56, 0);
  put<std::uint64_t>(moved, 40, 64);
  const Binary binary = must(inspect("data" + moved + usual));
  CHECK(binary.containers.size() == 2);
  CHECK(spelled(summarize(binary).cubin) == "sm_90a");
}

TEST_CASE("beside other code, they change no verdict") {
  const std::string program = read_file(fixture("programs/bin/default_12"));
  const Binary plain = must(inspect(program));
  const Binary with_data = must(inspect(program + cubin("13.2/k_80") + cubin("13.2/k_100a")));
  REQUIRE(with_data.containers.size() == plain.containers.size() + 2);
  for (const char* gpu : {"K80", "A100", "H100", "B200"}) {
    CHECK(to_json(assess(with_data, platform(gpu, "12.4"))) ==
          to_json(assess(plain, platform(gpu, "12.4"))));
  }
}

TEST_CASE("alone, they run where one loads and never fail") {
  const Binary binary = must(inspect("data" + cubin("13.2/k_80") + cubin("13.2/k_90a")));
  const Policy strict{true, true, false};
  CHECK(verdict(assess(binary, platform("H100"), strict)) == "native");
  for (const Platform& where : {platform("B200"), platform("Orin NX"), platform("H100", "12.4")}) {
    const Assessment result = assess(binary, where, strict);
    CHECK(result.passed);
    CHECK(verdict(result) == "no_device_code");
    CHECK_HAS(result.reason, "sm_80, sm_90a");
  }
}

TEST_CASE("part of a cubin, or an ELF file for a CPU, is neither listed nor damage") {
  const std::string whole = cubin("13.2/k_80");
  for (std::size_t size = 1; size < whole.size(); size += 97) {
    CHECK(must(inspect("data" + whole.substr(0, size))).containers.empty());
  }
  std::string for_cpu = whole;
  put<std::uint16_t>(for_cpu, 18, 62);
  CHECK(must(inspect("data" + for_cpu)).containers.empty());
}

TEST_SUITE_END();

}  // namespace cuprobe::test
