// A wheel's outline: its binaries, what each links, and its units by their targets and versions.
//
//   outline write WHEEL                 prints the outline
//   outline check OUTLINE GPUS DRIVER   prints what `cuprobe check --json` would for the wheel
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/survey.hpp>

#include "code_outline.hpp"
#include "core/binary/summary.hpp"
#include "tool/engine/steps.hpp"
#include "tool/inventory/fleet.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/present/check_report.hpp"

namespace cuprobe {
namespace {

void write_outline(const std::string& wheel) {
  const Inventory inventory = read_inputs({{wheel}}, Destination::another_machine);
  if (!inventory.errors.empty()) detail::throw_error(inventory.errors[0]);
  std::map<std::string, Binary> files;
  for (const CodeFile& each : inventory.code) files[each.binary.path] = each.binary;
  for (const HostFile& host : inventory.host_files) {
    Binary& file = files[host.location.text()];
    if (file.format == Format::other) file.format = host.is_windows ? Format::windows : Format::elf;
    file.soname = host.linkage.soname;
    if (file.needed.empty()) file.needed = host.linkage.needed;
  }
  std::set<std::string> seen;
  for (const auto& [path, file] : files) {
    // Kernels in files of their own come by the thousand, and one of each kind tells all.
    const bool is_bare = file.format == Format::cubin || file.format == Format::ptx;
    if (is_bare && !seen.insert(kind_of_code(file)).second) continue;
    std::cout << "file " << file.format << ' ' << path.substr(wheel.size() + 1) << '\n'
              << lines_for(file);
  }
}

std::vector<Binary> read_outline(const std::string& path) {
  std::ifstream in(path);
  if (!in) throw std::runtime_error(path + " cannot be read");
  std::vector<Binary> files;
  for (std::string key, rest; in >> key && std::getline(in >> std::ws, rest);) {
    if (key == "file") {
      const std::size_t space = rest.find(' ');
      files.emplace_back().path = rest.substr(space + 1);
      files.back().format = named<Format>(rest.substr(0, space));
    }
    add_line(key, rest, files.at(files.size() - 1));
  }
  return files;
}

void check_outline(const std::string& path, const std::string& gpus, const std::string& driver) {
  Inventory inventory;
  Manifest& metadata = inventory.manifests.emplace_back();
  metadata.kind = Manifest::Kind::python_metadata;
  metadata.in_zip = true;
  const Location top = Location("outline.whl").member();
  metadata.location = top + "outline-0.dist-info/METADATA";
  for (Binary& file : read_outline(path)) {
    HostFile& host = inventory.host_files.emplace_back();
    host.location = top + file.path;
    host.is_windows = file.format == Format::windows;
    host.linkage.soname = file.soname;
    host.linkage.needed = file.needed;
    file.path = host.location.text();
    if (has_device_code(file)) inventory.code.push_back({host.location, std::move(file)});
  }
  const CheckOptions options{{gpus}, {driver}};
  const Survey survey = survey_of(std::move(inventory), {}, Destination::another_machine);
  const Question question = question_for(named_fleet(options));
  const Situation situation(survey, question);
  const Judgement judgement = judge(situation);
  CheckReport report = report_of({situation, judgement, {}, {}}, {});
  report.files = judgement.verdicts.files;
  write_json(std::cout, report);
}

}  // namespace
}  // namespace cuprobe

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "write") {
    cuprobe::write_outline(words[1]);
  } else if (words.size() == 4 && words[0] == "check") {
    cuprobe::check_outline(words[1], words[2], words[3]);
  } else {
    std::cerr << "usage: outline write WHEEL | outline check OUTLINE GPUS DRIVER\n";
    return 2;
  }
}
