// Saved documents of many nodes, as launchers and shells leave them.
#include <nlohmann/json.hpp>

#include <sstream>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

std::string saved_node() { return read_file(fixture("saved/schema_1.json")); }

/// Every node prints `text`, a line at a time.
std::string printed_by(const std::vector<std::string>& prefixes,
                       const std::string& text = saved_node()) {
  std::istringstream lines(text);
  std::string gathered;
  for (std::string line; std::getline(lines, line);) {
    for (const std::string& prefix : prefixes) gathered += prefix + line + '\n';
  }
  return gathered;
}

/// "a=ok b=bad".
std::string nodes_in(const std::string& text) {
  std::string summary;
  for (const SavedNode& node : must(read_saved_machines(text)).nodes) {
    CHECK(node.machine.has_value() != node.error.has_value());
    summary += (summary.empty() ? "" : " ") + node.name + (node.machine ? "=ok" : "=bad");
  }
  return summary;
}

}  // namespace

TEST_SUITE_BEGIN("json");

TEST_CASE("any prefix tells the nodes apart") {
  CHECK(nodes_in(printed_by({" 9: ", "10: "})) == "9=ok 10=ok");
  CHECK(nodes_in(printed_by({"[0] ", "[1] "})) == "[0]=ok [1]=ok");
  CHECK(nodes_in(printed_by({"[1,0]<stdout>:", "[1,1]<stdout>:"})) ==
        "[1,0]<stdout>=ok [1,1]<stdout>=ok");
  CHECK(nodes_in(printed_by({"node1\t", "node10\t"})) == "node1=ok node10=ok");
  CHECK(nodes_in(printed_by({"web-1   | ", "web-10  | "})) == "web-1=ok web-10=ok");
  CHECK(nodes_in(printed_by({"fe80::1: ", "me@10.0.0.2: "})) == "fe80::1=ok me@10.0.0.2=ok");
}

TEST_CASE("a prefix may carry the time") {
  std::istringstream lines(saved_node());
  std::string log;
  int tick = 100;
  for (std::string line; std::getline(lines, line);) {
    log += "[pod/a] 2025-01-31T12:00:00." + std::to_string(++tick) + "Z " + line + '\n';
  }
  CHECK(nodes_in(log) == "[pod/a]=ok");
}

TEST_CASE("a prefix may start with seconds, or carry two times") {
  const std::pair<const char*, const char*> forms[] = {
      {"1735156800.", " n1: "}, {"[   0.", "] n1: "}, {"12:00:00.1 12:00:00.", " n1: "}};
  for (const auto& [before, after] : forms) {
    std::istringstream lines(saved_node());
    std::ostringstream log;
    int tick = 100;
    for (std::string line; std::getline(lines, line);) {
      log << before << ++tick << after << line << '\n';
    }
    CHECK(nodes_in(log.str()) == "n1=ok");
  }
}

TEST_CASE("a launcher names a node that printed no document") {
  for (const char* line :
       {"pdsh@login1: node2: command timeout\n", "srun: error: node2: task 1: Terminated\n",
        "node2: Illegal instruction\n", "clush: node2: exited with exit code 137\n"}) {
    CHECK(nodes_in(printed_by({"node1: "}) + line) == "node1=ok node2=bad");
  }
  CHECK(nodes_in(printed_by({"0: "}) + "srun: error: gpu7: task 1: Killed\n") == "0=ok 1=bad");
  for (const char* line : {"clush: node1: exited with exit code 1\n", "H100: 8 nodes free\n",
                           "srun: job 7 queued\n"}) {
    CHECK(nodes_in(printed_by({"node1: "}) + line) == "node1=ok");
  }
}

TEST_CASE("documents may be compact, sorted or wrapped in other JSON") {
  const nlohmann::json document = nlohmann::json::parse(saved_node());
  CHECK(nodes_in(printed_by({"a: ", "b: "}, document.dump())) == "a=ok b=ok");
  CHECK(nodes_in(printed_by({"a: ", "b: "}, document.dump(2))) == "a=ok b=ok");
  CHECK(nodes_in(nlohmann::json::array({document, document}).dump()) == "=ok =ok");
  CHECK(nodes_in(nlohmann::json{{"a", document}, {"b", document}}.dump(1)) == "=ok =ok");
}

TEST_CASE("a number on a line of its own is not taken for a message") {
  nlohmann::json document = nlohmann::json::parse(saved_node());
  document["devices"][0]["peers"] = {1.0, 2};
  const SavedMachines machines = must(read_saved_machines(document.dump(2)));
  CHECK(machines.nodes.at(0).machine.value().devices.at(0).peers == std::vector<int>{1, 2});
}

TEST_CASE("any banner will do") {
  for (const std::string banner :
       {"Use /scratch/${USER} for data\n", "{ \"unbalanced\n", "{\"motd\": 1}\n", "f() {\n",
        "Warning: it is 5\" wide\n", "srun: job 7 queued\n", "https://example.org\n",
        "Mind the \"schema\" of it\n", "bash: module: command not found\n"}) {
    INFO(banner);
    // NOLINTBEGIN(performance-inefficient-string-concatenation)
    CHECK(nodes_in(banner + saved_node() + banner + saved_node() + banner) == "=ok =ok");
    CHECK(nodes_in(banner + printed_by({"a1: ", "b2: "}, banner + saved_node())) == "a1=ok b2=ok");
    // NOLINTEND(performance-inefficient-string-concatenation)
  }
  CHECK(nodes_in("no line end" + saved_node()) == "=ok");
}

TEST_CASE("a message between a document's lines is passed over and counted") {
  std::string text = saved_node();
  text.insert(text.find("  \"devices\": ["), "srun: step created\n");
  const SavedMachines machines = must(read_saved_machines(text));
  CHECK(machines.nodes.at(0).machine);
  CHECK(machines.other_lines == 1);
  CHECK(machines.first_other_line == "srun: step created");
}

TEST_CASE("a node that was cut short spoils only itself") {
  const std::string whole = saved_node();
  for (std::size_t size = 20; size < whole.size() - 2; size += size < 500 ? 23 : 1499) {
    INFO(size);
    const std::string cut = whole.substr(0, size) + '\n';
    // NOLINTNEXTLINE(performance-inefficient-string-concatenation)
    CHECK(nodes_in(whole + cut + whole) == "=ok =bad =ok");
    CHECK(nodes_in(printed_by({"a: "}, cut) + printed_by({"b: "})) == "a=bad b=ok");
  }
  CHECK(nodes_in(whole.substr(whole.size() / 10) + whole) == "=bad =ok");
  CHECK(nodes_in(printed_by({"a: "}) + "b: {\n") == "a=ok b=bad");
}

TEST_CASE("a node that printed no JSON is named, with what it said") {
  const std::string text = printed_by({"gpu1: "}) + "gpu2: Welcome\ngpu2: Killed\n";
  const SavedNode silent = must(read_saved_machines(text)).nodes.at(1);
  CHECK(silent.name == "gpu2");
  CHECK_HAS(silent.error.value().cause, "Killed");
  CHECK(must(machines_from_json(text)).size() == 1);

  CHECK(nodes_in(printed_by({"[0] "}) + "[1] Segmentation fault\n") == "[0]=ok [1]=bad");
  CHECK(nodes_in(saved_node() + "srun: error: n2: task 1: Killed\n") == "=ok =bad");
  CHECK(nodes_in(saved_node() + "bash: cuprobe: command not found\n") == "=ok =bad");
  CHECK(nodes_in("ssh: connect to host n3 port 22: Connection timed out\n" + saved_node()) ==
        "=bad =ok");
}

TEST_CASE("many documents that were cut short are each reported") {
  const std::string cut = saved_node().substr(0, 900) + '\n';
  std::string text;
  for (int i = 0; i < 100; ++i) text += cut;
  const SavedMachines machines = must(read_saved_machines(text + saved_node()));
  CHECK(machines.nodes.size() == 101);
  CHECK(machines.nodes.back().machine);
}

TEST_CASE("a document past a limit spoils only itself") {
  const std::string large = R"({"schema": 1, "k": ")" + std::string(1 << 20, 'x') + "\"}";
  const std::string deep = "{\"schema\": " + std::string(1000, '[') + '}';
  for (const std::string& text : {large, deep}) {
    const SavedMachines machines = must(read_saved_machines(text + '\n' + saved_node()));
    CHECK(machines.nodes.at(0).error.value().code == ErrorCode::over_limit);
    CHECK(machines.nodes.at(1).machine);
  }
}

TEST_SUITE_END();

}  // namespace cuprobe::test
