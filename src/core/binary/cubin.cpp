// Reads a cubin's target, toolkit and kernels.
#include "core/binary/cubin.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <cuprobe/binary.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/image.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

/// The layout of e_flags and e_version changed with this ABI version, in CUDA 12.8 and 13.
constexpr int kNewAbi = 8;
constexpr unsigned char kEntryFlag = 0x10;
/// Holds the compiler's banner and command line.
constexpr std::string_view kToolsNote = ".note.nv.tkinfo";

std::string_view after(std::string_view text, std::string_view marker) {
  const auto at = find_marker(text, marker);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + marker.size());
}

constexpr std::string_view kBanner = "Cuda compilation tools, release ";

/// `notes` is any part of the cubin that may hold its compiler's banner.
Contents read_header(const ElfHeader& header, std::string_view section_names,
                     std::string_view notes) {
  Contents contents;
  contents.relocatable = header.e_type == kEtRel;
  if (header.e_ident[kEiAbiVersion] >= kNewAbi) {
    std::string_view release = after(notes, kBanner);
    contents.toolkit = consume_version<CudaVersion>(release);
    // The notes may lie past a prefix, but their names come first.
    const std::string_view names = section_names.substr(0, 512);
    if (contains(names, ".note.nv.cuver")) contents.toolkit_major = 12;
    if (contains(names, ".note.nv.cuinfo")) contents.toolkit_major = 13;
  } else if (header.e_version >= 50 && header.e_version < 130) {
    const auto number = static_cast<int>(header.e_version);
    contents.toolkit = CudaVersion{number / 10, number % 10};
  }
  if (contents.toolkit) contents.toolkit_major = contents.toolkit->major;
  return contents;
}

/// Bank 0 holds a kernel's parameters, not the user's variables.
bool holds_variables(std::string_view section) {
  return starts_with(section, ".nv.global") ||
         (starts_with(section, ".nv.constant") && !starts_with(section, ".nv.constant0"));
}

/// Empty where there is no such section.
std::string read_section(Source& source, const Elf& elf, std::string_view name) {
  const ElfSection* section = elf.find_section(name);
  return section != nullptr ? source.read_all(range_of(*section), "a section") : std::string();
}

Elf read_cubin_sections(Source& source) {
  Elf elf;
  elf.header = source.read_value<ElfHeader>(0, "the ELF header");
  if (!Range{elf.header.e_phoff, elf.header.e_phnum * sizeof(ElfSegment)}.fits(source.size())) {
    fail_damaged(elf.header.e_phoff, "the program header table is cut short");
  }
  read_sections(source, elf);
  if (elf.sections.empty()) fail_damaged(offsetof(ElfHeader, e_shoff), "it has no sections");
  return elf;
}

/// Attribute 9 of `.nv.compat`, a run of records {u8 format, u8 attribute, u16 value}.
bool says_architecture_specific(std::string_view records) {
  constexpr char kFormatWithData = 4;
  for (std::size_t at = 0; at + 4 <= records.size();) {
    const auto value = load<std::uint16_t>(records, at + 2);
    if (records[at + 1] == 9) return value == 1;
    at += 4 + (records[at] == kFormatWithData ? value : 0);
  }
  return false;
}

Contents read_contents(Source& source, const Elf& elf, std::string_view tools) {
  Contents contents = read_header(elf.header, elf.section_names, tools);
  const ElfSection* table = find_with(elf.sections, &ElfSection::sh_type, kShtSymtab);
  if (table == nullptr) return contents;
  if (table->sh_link >= elf.sections.size()) {
    fail_damaged(table->sh_offset, "its symbols have no names");
  }
  const std::string symbols = source.read_all(range_of(*table), "a section");
  const std::string names = source.read_all(range_of(elf.sections[table->sh_link]), "a section");

  // Symbols can share one long name; a real cubin's names cannot outgrow it.
  std::size_t name_bytes = 0;
  for (std::size_t at = 0; at + sizeof(ElfSymbol) <= symbols.size(); at += sizeof(ElfSymbol)) {
    const auto symbol = load<ElfSymbol>(symbols, at);
    const int type = symbol.type();
    if (symbol.st_shndx == kShnUndef || type == kSttSection || type == kSttNotype) continue;
    const std::string_view name = name_at(names, symbol.st_name);
    if (type == kSttFunc) {
      if (is_stand_in(name, symbol.binding() == kStbWeak)) continue;
      contents.has_code = true;
      if ((symbol.st_other & kEntryFlag) == 0) continue;
      name_bytes += name.size();
      if (name_bytes > source.size()) fail_damaged(table->sh_offset, "its kernels' names overlap");
      contents.kernels.push_back({std::string(name), symbol.st_size});
    } else if (!is_placeholder(name)) {
      contents.has_code |= symbol.st_shndx == kShnCommon ||
                           (symbol.st_shndx < elf.sections.size() &&
                            holds_variables(elf.name_of(elf.sections[symbol.st_shndx])));
    }
  }
  return contents;
}

Target read_target(Source& source, const Elf& elf, std::string_view tools) {
  const std::uint32_t flags = elf.header.e_flags;
  const bool new_abi = elf.header.e_ident[kEiAbiVersion] >= kNewAbi;
  const auto number = static_cast<int>((new_abi ? flags >> 8 : flags) & 0xFF);
  if (number < 10) fail_damaged(offsetof(ElfHeader, e_flags), "it names no architecture");
  Target target{ImageKind::cubin, capability_from_number(number), Suffix::none};

  // In the old ABI, the same bit means something else before sm_90.
  const bool flagged = new_abi ? (flags & 0x8) != 0 : (flags & 0x800) != 0 && number == 90;
  // Only the recorded command line shows an `f`.
  std::string_view option = after(tools, "-arch sm_");
  if (flagged || says_architecture_specific(read_section(source, elf, ".nv.compat"))) {
    target.suffix = Suffix::architecture;
  } else if (const auto named = consume_target(option, ImageKind::cubin)) {
    target.suffix = named->suffix;
  }
  return target;
}

}  // namespace

bool is_cubin(std::string_view head) {
  constexpr std::size_t kMachineAt = offsetof(ElfHeader, e_machine);
  return is_elf64(head) && head.size() >= kMachineAt + sizeof(std::uint16_t) &&
         load<std::uint16_t>(head, kMachineAt) == kEmCuda;
}

Contents read_cubin(std::string_view bytes) {
  BufferSource source(bytes);
  const Elf elf = read_cubin_sections(source);
  return read_contents(source, elf, read_section(source, elf, kToolsNote));
}

BareImage read_bare_cubin(Source& source) {
  // The names and symbols come first, the notes after any debug data, and the sections last.
  source.keep({0, 32 * kMiB});
  keep_around(source, kBanner.substr(0, kLongestMarker));
  source.keep({source.read_value<ElfHeader>(0, "the ELF header").e_shoff, 16 * kMiB});
  const Elf elf = read_cubin_sections(source);
  const std::string tools = read_section(source, elf, kToolsNote);
  return {read_target(source, elf, tools), read_contents(source, elf, tools)};
}

Contents read_cubin_start(std::string_view prefix) {
  Contents contents = read_header(load<ElfHeader>(prefix), prefix, prefix);
  contents.has_code = true;
  // The section names come first, and every function has a section ".text.NAME".
  constexpr std::string_view kText("\0.text.", 7);
  constexpr std::size_t kEnough = 4;
  for (auto rest = after(prefix, kText); !rest.empty() && contents.kernels.size() < kEnough;
       rest = after(rest, kText)) {
    const std::string_view name = name_at(rest, 0);
    const bool is_helper = starts_with(name, "__") || contains(name, "$");
    const bool is_new = find_with(contents.kernels, &Kernel::mangled_name, name) == nullptr;
    if (name.size() < rest.size() && !is_helper && is_new) {
      contents.kernels.push_back({std::string(name), 0});
    }
  }
  return contents;
}

}  // namespace cuprobe
