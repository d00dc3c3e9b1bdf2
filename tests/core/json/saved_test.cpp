// Saved `devices` documents.
#include <nlohmann/json.hpp>

#include <sstream>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

using Json = nlohmann::json;

std::string saved() { return read_file(fixture("saved/schema_1.json")); }

std::string with(const std::string& pointer, const Json& value) {
  Json document = Json::parse(saved());
  document[Json::json_pointer(pointer)] = value;
  return document.dump();
}

}  // namespace

TEST_SUITE_BEGIN("json");

TEST_CASE("a document of schema 1 is read whole") {
  std::string text = saved();
  SUBCASE("as first written") {}
  SUBCASE("as release 1.0 writes it") { text = read_file(fixture("saved/release_1.0.json")); }
  const std::vector<Machine> machines = must(machines_from_json(text));
  REQUIRE(machines.size() == 1);
  const Json written = Json::parse(to_json(machines[0])).flatten();
  const Json stored = Json::parse(text).flatten();
  for (const auto& item : stored.items()) {
    INFO(item.key());
    if (item.key() != "/schema") CHECK(written.at(item.key()) == item.value());
  }
}

TEST_CASE("it reads the same with a BOM, CRLF or UTF-16") {
  std::string crlf;
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : saved()) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    little += {c, '\0'};
    big += {'\0', c};
  }
  const std::string expected = to_json(must(machines_from_json(saved())).at(0));
  for (const std::string& text : {"\xEF\xBB\xBF" + saved(), crlf, little, big}) {
    CHECK(to_json(must(machines_from_json(text)).at(0)) == expected);
  }
}

TEST_CASE("documents may be gathered in one text, even with their lines interleaved") {
  CHECK(must(machines_from_json(saved() + saved() + saved())).size() == 3);
  std::istringstream lines(saved());
  std::string gathered;
  for (std::string line; std::getline(lines, line);) {
    for (const char* node : {"node1: ", "node2: "}) gathered += node + line + '\n';
  }
  CHECK(must(machines_from_json(gathered)).size() == 2);
}

TEST_CASE("keys from a later release are passed over") {
  CHECK(machines_from_json(with("/devices/0/flux_capacitors", 3)));
}

TEST_CASE("what cannot be read is refused with the cause") {
  CHECK_HAS(error_of(machines_from_json(with("/schema", 2))).cause, "schema 2");
  CHECK_HAS(error_of(machines_from_json(with("/kind", "scan"))).cause, "devices");
  CHECK_HAS(error_of(machines_from_json(with("/devices/0/sm_count", "many"))).cause, "sm_count");
  CHECK_FALSE(machines_from_json(""));
  CHECK_FALSE(machines_from_json(saved().substr(0, 500)));
  CHECK_FALSE(machines_from_json("{\"a\":" + std::string(100000, '[')));
}

TEST_CASE("what is not known is null, and any name stays text") {
  Device device;
  device.name = "a\"\x1b[31m\xFF";
  const Json written = Json::parse(to_json(device));
  CHECK(written["sm_count"].is_null());
  CHECK(written["peak_bandwidth_gbs"].is_null());
  CHECK(written["name"].is_string());
  CHECK(to_string(device).find('\x1b') == std::string::npos);
  CHECK(to_table(device).find('\x1b') == std::string::npos);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
