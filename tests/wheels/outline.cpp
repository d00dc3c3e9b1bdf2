// A wheel's outline: its binaries, what each links, and its units by their targets and versions.
//
//   outline write WHEEL                 prints the outline
//   outline check OUTLINE GPUS DRIVER   prints what `cuprobe check --json` would for the wheel
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include <cuprobe/survey.hpp>

#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/engine/steps.hpp"
#include "tool/inventory/fleet.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/present/check_report.hpp"

namespace cuprobe {
namespace {

/// The enumerator that to_string() gives this name.
template <class Enum>
Enum named(std::string_view name) {
  constexpr int kMostEnumerators = 32;
  for (int i = 0; i < kMostEnumerators; ++i) {
    if (name == to_string(static_cast<Enum>(i))) return static_cast<Enum>(i);
  }
  throw std::runtime_error(cat("nothing is called ", name));
}

/// "cubin,90a,zstd,cuda=12,by=12.8". What an image lacks is left out.
std::string word_for(const Image& image) {
  return cat(image.target.kind, ',', target_number(image.target), ',', image.compression,
             image.target.suffix == Suffix::architecture_in_text ? ",in_text" : "",
             image.has_code ? "" : ",empty",
             image.ptx_version ? cat(",isa=", *image.ptx_version) : "",
             image.toolkit_major ? cat(",cuda=", *image.toolkit_major) : "",
             image.toolkit ? cat(",by=", *image.toolkit) : "");
}

Image image_of(const std::string& word) {
  std::vector<std::string_view> fields = split(word, ',');
  Image image;
  image.target = consume_target(fields.at(1), named<ImageKind>(fields[0])).value();
  image.compression = named<Compression>(fields.at(2));
  image.expanded_bytes = 1;
  for (std::string_view field : fields) {
    if (field == "in_text") image.target.suffix = Suffix::architecture_in_text;
    if (field == "empty") image.has_code = false;
    if (consume(field, "isa=")) image.ptx_version = consume_version<PtxVersion>(field);
    if (consume(field, "cuda=")) image.toolkit_major = consume_number(field);
    if (consume(field, "by=")) image.toolkit = consume_version<CudaVersion>(field);
  }
  return image;
}

std::string lines_for(const Binary& binary) {
  std::map<std::string, std::size_t> counts;
  for (const Container& container : binary.containers) {
    std::string line = to_string(container.role);
    for (const Image& image : container.images) line += ' ' + word_for(image);
    ++counts[line];
  }
  std::string lines = binary.soname ? cat("  soname ", *binary.soname, '\n') : "";
  if (!binary.needed.empty()) lines += cat("  needs ", join(binary.needed, " "), '\n');
  if (binary.unknown) lines += cat("  unknown ", *binary.unknown, '\n');
  for (const auto& [line, count] : counts) lines += cat("  units ", count, ' ', line, '\n');
  return lines;
}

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
    const std::string lines = lines_for(file);
    if (is_bare && !seen.insert(lines).second) continue;
    std::cout << "file " << file.format << ' ' << path.substr(wheel.size() + 1) << '\n' << lines;
  }
}

void add_units(std::istream& words, Binary& file) {
  std::size_t count = 0;
  std::string word;
  words >> count >> word;
  Container container;
  container.role = named<Role>(word);
  while (words >> word) container.images.push_back(image_of(word));
  file.containers.insert(file.containers.end(), count, container);
}

std::vector<Binary> read_outline(const std::string& path) {
  std::ifstream in(path);
  if (!in) throw std::runtime_error(path + " cannot be read");
  std::vector<Binary> files;
  for (std::string key, rest; in >> key && std::getline(in >> std::ws, rest);) {
    std::istringstream words(rest);
    if (key == "file") {
      const std::size_t space = rest.find(' ');
      files.emplace_back().path = rest.substr(space + 1);
      files.back().format = named<Format>(rest.substr(0, space));
    }
    Binary& file = files.at(files.size() - 1);
    if (key == "soname") file.soname = rest;
    if (key == "unknown") file.unknown = rest;
    if (key == "units") add_units(words, file);
    for (std::string name; key == "needs" && words >> name;) file.needed.push_back(name);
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
  write_json(std::cout, report_of({situation, judge(situation), {}, {}}, {}));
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
