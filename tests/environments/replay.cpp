// The command, for an environment whose binaries are stubs: an ELF header and then an outline.
// All but the reading of those binaries is the command's own code.
//
//   replay outline FOLDER   prints the outline of each binary in a real environment
//   replay ARGUMENTS...     does what `cuprobe ARGUMENTS...` would for the real environment
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "../wheels/code_outline.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/summary.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/cli/command_line.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/inventory/inputs.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/manifest.hpp"

namespace cuprobe {

Inventory read_inputs_from_disk(const Inputs& inputs, std::optional<Destination> destination);

namespace {

constexpr int kElfHeaderBytes = 64;

/// Of what a file defines, only the names that another file imports are written. A checksum stands
/// for the rest, so that two releases still differ.
std::string lines_for(const Symbols& symbols, const std::set<std::string>& imported) {
  std::uint32_t checksum = 0;
  for (const std::size_t hash : symbols.defined) checksum += static_cast<std::uint32_t>(hash);
  std::string lines = cat("  symbols ", checksum, '\n');
  std::map<std::string, std::set<std::string>> by_key;
  for (const Symbols::Import& each : symbols.imports) {
    by_key["imports " + (each.library.empty() ? "torch" : each.library)].insert(each.symbol);
  }
  for (const std::string& name : imported) {
    if (symbols.defines(name)) by_key["defines"].insert(name);
  }
  for (const auto& [key, names] : by_key) {
    lines += "  " + key;
    for (const std::string& name : names) lines += ' ' + name;
    lines += '\n';
  }
  return lines;
}

std::string lines_for(const HostFile& host, const std::set<std::string>& imported) {
  const Linkage& linkage = host.linkage;
  std::string lines = cat("  host ", linkage.machine, ' ', host.size_bytes, '\n');
  if (linkage.is_program) lines += "  is program\n";
  if (linkage.rpath) lines += cat("  rpath ", *linkage.rpath, '\n');
  if (linkage.runpath) lines += cat("  runpath ", *linkage.runpath, '\n');
  if (host.names_cubin_call) lines += "  names nvrtcGetCUBIN\n";
  if (const auto& compiler = host.compiler) {
    lines += cat("  compiler ", compiler->release, '.', compiler->build,
                 compiler->is_static ? " static " : " whole ", to_string(compiler->kind), '\n');
  }
  return host.symbols ? lines + lines_for(*host.symbols, imported) : lines;
}

void write_outlines(const std::string& folder) {
  const Inventory inventory = read_inputs_from_disk({{folder}}, Destination::another_machine);
  if (!inventory.errors.empty()) detail::throw_error(inventory.errors[0]);
  std::map<std::string, Binary> binaries;
  std::set<std::string> imported;
  for (const CodeFile& file : inventory.code) binaries[file.binary.path] = file.binary;
  for (const HostFile& host : inventory.host_files) {
    Binary& binary = binaries[host.location.text()];
    binary.format = Format::elf;
    binary.soname = host.linkage.soname;
    binary.needed = host.linkage.needed;
    if (!host.symbols) continue;
    for (const Symbols::Import& each : host.symbols->imports) imported.insert(each.symbol);
  }
  std::map<std::string, std::string> outlines;
  for (const auto& [path, binary] : binaries) {
    outlines[path] = cat("  format ", binary.format, '\n', lines_for(binary));
  }
  for (const HostFile& host : inventory.host_files) {
    outlines[host.location.text()] += lines_for(host, imported);
  }
  for (const Manifest& each : inventory.manifests) {
    if (!each.cuda) continue;
    outlines[each.location.text()] =
        cat("  states ", *each.cuda, ' ', each.cudnn_major ? cat(*each.cudnn_major) : "none", '\n');
  }
  for (const auto& [path, lines] : outlines) std::cout << "file " << path << '\n' << lines;
}

Compiler compiler_of(std::string_view text) {
  Compiler compiler;
  compiler.release = consume_version<CudaVersion>(text).value();
  consume(text, ".");
  compiler.build = consume_number(text).value();
  compiler.is_static = !consume(text, " whole ") && consume(text, " static ");
  compiler.kind = named<Compiler::Kind>(text);
  return compiler;
}

void add_line(const std::string& key, const std::string& rest, HostFile& host) {
  std::istringstream words(rest);
  if (key == "host") words >> host.linkage.machine >> host.size_bytes;
  if (key == "is") host.linkage.is_program = true;
  if (key == "rpath") host.linkage.rpath = rest;
  if (key == "runpath") host.linkage.runpath = rest;
  if (key == "names") host.names_cubin_call = true;
  if (key == "compiler") host.compiler = compiler_of(rest);
  if (key == "symbols") host.symbols.emplace();
  if (key == "symbols" && rest != "0") host.symbols->defined.push_back(Symbols::hash(rest));
  for (std::string name; key == "defines" && words >> name;) {
    host.symbols.value().defined.push_back(Symbols::hash(name));
  }
  if (std::string library; key == "imports" && words >> library) {
    for (std::string name; words >> name;) {
      host.symbols.value().imports.push_back({name, library == "torch" ? "" : library});
    }
  }
}

/// Adds what the real file would have added.
void add_stub(const Location& stub, Inventory& inventory) {
  HostFile host;
  Binary binary;
  host.location = stub;
  binary.path = stub.text();
  std::ifstream in(binary.path);
  in.ignore(kElfHeaderBytes);
  for (std::string key, rest; in >> key && key != "end" && std::getline(in, rest);) {
    rest = std::string(trim(rest));
    if (key == "format") binary.format = named<Format>(rest);
    add_line(key, rest, binary);
    add_line(key, rest, host);
  }
  host.linkage.soname = binary.soname;
  host.linkage.needed = binary.needed;
  if (host.symbols) std::sort(host.symbols->defined.begin(), host.symbols->defined.end());
  if (host.linkage.machine != kEmNone) inventory.host_files.push_back(std::move(host));
  inventory.add(std::move(binary));
}

}  // namespace

Inventory read_inputs(const Inputs& inputs, std::optional<Destination> destination) {
  Inventory inventory = read_inputs_from_disk(inputs, destination);
  for (const HostFile& stub : std::exchange(inventory.host_files, {})) {
    --inventory.unlisted;
    add_stub(stub.location, inventory);
  }
  return inventory;
}

}  // namespace cuprobe

int main(int argc, char** argv) {
  if (argc != 3 || argv[1] != std::string_view("outline")) return cuprobe::cli::run(argc, argv, {});
  cuprobe::write_outlines(argv[2]);
}
