// Reads the headers, imports, exports and relocations of PE and COFF files.
#include "core/binary/coff.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kHeaderPointerAt = 0x3C;
constexpr auto kPeSignature = "PE\0\0"sv;
constexpr std::size_t kShortNameBytes = 8;
constexpr std::size_t kRelocationBytes = 10;

struct FileHeader {
  std::uint16_t machine, section_count;
  std::uint32_t time_stamp, symbol_table, symbol_count;
  std::uint16_t optional_header_size, characteristics;
};

/// Of an object that was compiled with /bigobj.
struct BigHeader {
  std::uint16_t zero, all_ones, version, machine;
  std::uint32_t time_stamp;
  std::array<char, 16> class_id;
  std::array<std::uint32_t, 4> unused;
  std::uint32_t section_count, symbol_table, symbol_count;
};

struct SectionHeader {
  std::array<char, kShortNameBytes> name;
  std::uint32_t virtual_size, address, stored_size, offset, relocations, line_numbers;
  std::uint16_t relocation_count, line_number_count;
  std::uint32_t characteristics;
};

static_assert(sizeof(FileHeader) == 20 && sizeof(BigHeader) == 56 && sizeof(SectionHeader) == 40);

bool is_big_object(std::string_view head) {
  constexpr auto kClassId = "\xC7\xA1\xBA\xD1\xEE\xBA\xA9\x4B\xAF\x20\xFA\xF6\x6A\xA4\xDC\xB8"sv;
  return starts_with(head, "\0\0\xFF\xFF"sv) &&
         clip(head, {offsetof(BigHeader, class_id), kClassId.size()}) == kClassId;
}

void read_sections(Source& source, std::uint64_t offset, std::uint64_t count, bool is_linked,
                   Coff& coff) {
  constexpr std::uint32_t kExecutable = 0x20000000;
  const Range table{offset, count * sizeof(SectionHeader)};
  for (const auto& header : source.read_array<SectionHeader>(table, "the section table")) {
    CoffSection& section = coff.sections.emplace_back();
    section.name = name_at({header.name.data(), header.name.size()}, 0);
    // A linker pads the stored bytes, and an object has no virtual size.
    const auto size =
        is_linked ? std::min(header.virtual_size, header.stored_size) : header.stored_size;
    if (header.offset != 0) section.bytes = {header.offset, size};
    section.address = header.address;
    section.relocations = {header.relocations, header.relocation_count * kRelocationBytes};
    section.executable = (header.characteristics & kExecutable) != 0;
  }
}

void read_optional_header(Source& source, Range header, Coff& coff) {
  constexpr std::uint16_t kMagicOf32Bits = 0x10B;
  const std::string bytes =
      source.read_all({header.offset, std::max<std::uint64_t>(header.size, 32)}, "the PE header");
  coff.has_32_bit_pointers = load<std::uint16_t>(bytes) == kMagicOf32Bits;
  coff.image_base =
      coff.has_32_bit_pointers ? load<std::uint32_t>(bytes, 28) : load<std::uint64_t>(bytes, 24);
  // The first two of the data directories, which end the header.
  const std::size_t at = coff.has_32_bit_pointers ? 96 : 112;
  if (header.size < at + 16) return;
  coff.exports = {load<std::uint32_t>(bytes, at), load<std::uint32_t>(bytes, at + 4)};
  coff.imports = {load<std::uint32_t>(bytes, at + 8), load<std::uint32_t>(bytes, at + 12)};
}

struct ImportDescriptor {
  std::uint32_t lookup_table, time_stamp, forwarder_chain, name, address_table;
};

std::uint64_t offset_of(const Coff& coff, std::uint64_t address) {
  const CoffSection* section = find_first(coff.sections, [&](const CoffSection& each) {
    return Range{each.address, each.bytes.size}.holds(address);
  });
  if (section == nullptr) fail(ErrorCode::damaged, "damaged: its imports lie in no section");
  return section->bytes.offset + address - section->address;
}

std::string read_pe_name(Source& file, const Coff& coff, std::uint64_t address) {
  const std::uint64_t offset = offset_of(coff, address);
  std::string name = file.read_name(offset, limits::kNameBytes);
  if (file.read_some({offset + name.size(), 1}).empty()) {
    fail_damaged(offset, "an imported name has no end");
  }
  return name;
}

/// The offset that a name such as "/4" gives.
std::optional<int> long_name_offset(const CoffSection& section) {
  std::string_view name = section.name;
  return consume(name, "/") ? parse_number(name) : std::nullopt;
}

}  // namespace

bool is_pe(std::string_view head) {
  return starts_with(head, "MZ") && head.size() >= kHeaderPointerAt + 4 &&
         clip(head, {load<std::uint32_t>(head, kHeaderPointerAt), 4}) == kPeSignature;
}

bool is_coff_object(std::string_view head) {
  if (is_big_object(head)) return true;
  if (head.size() < sizeof(FileHeader) + sizeof(SectionHeader)) return false;
  // There is no magic number, so everything must be plausible, lest data be taken for damage.
  const auto header = load<FileHeader>(head);
  const auto first = load<SectionHeader>(head, sizeof header);
  const std::uint64_t headers_end = sizeof header + header.section_count * sizeof first;
  return (header.machine == kPeAmd64 || header.machine == kPeArm64) && header.section_count > 0 &&
         header.optional_header_size == 0 && contains("./_", {first.name.data(), 1}) &&
         (first.offset == 0 || first.offset >= headers_end) && first.line_numbers == 0;
}

Coff read_coff(Source& source) {
  Coff coff;
  const std::string head = source.read_some({0, 64});
  if (is_big_object(head)) {
    const auto header = load<BigHeader>(head);
    coff.symbol_bytes = 20;
    coff.symbols = {header.symbol_table, header.symbol_count * coff.symbol_bytes};
    read_sections(source, sizeof header, header.section_count, false, coff);
    return coff;
  }
  const bool is_linked = starts_with(head, "MZ");
  const std::uint64_t start =
      is_linked ? load<std::uint32_t>(head, kHeaderPointerAt) + kPeSignature.size() : 0;
  const auto header = source.read_value<FileHeader>(start, "the PE header");
  const std::uint64_t optional_header = start + sizeof header;
  if (header.optional_header_size != 0) {
    read_optional_header(source, {optional_header, header.optional_header_size}, coff);
  }
  constexpr std::uint16_t kDllFlag = 0x2000;
  coff.machine = header.machine;
  coff.is_dll = (header.characteristics & kDllFlag) != 0;
  coff.symbol_bytes = 18;
  coff.symbols = {header.symbol_table, header.symbol_count * coff.symbol_bytes};
  read_sections(source, optional_header + header.optional_header_size, header.section_count,
                is_linked, coff);
  return coff;
}

void read_long_names(Source& source, Coff& coff) {
  std::optional<int> last;
  for (const CoffSection& section : coff.sections) last = std::max(last, long_name_offset(section));
  if (!last || coff.symbols.offset == 0) return;
  const std::string names = source.read_some({coff.symbols.end(), *last + kShortNameBytes});
  for (CoffSection& section : coff.sections) {
    const auto offset = long_name_offset(section);
    if (!offset) continue;
    if (static_cast<std::size_t>(*offset) >= names.size()) {
      fail_damaged(coff.symbols.end(), "the table of section names is cut short");
    }
    section.name = name_at(clip(names, {static_cast<std::size_t>(*offset), kShortNameBytes}), 0);
  }
}

std::vector<ImportedDll> read_imported_dlls(Source& file, const Coff& coff) {
  std::vector<ImportedDll> dlls;
  if (coff.imports.offset == 0) return dlls;
  for (std::uint64_t at = offset_of(coff, coff.imports.offset);; at += sizeof(ImportDescriptor)) {
    const auto entry = file.read_value<ImportDescriptor>(at, "the table of imports");
    if (entry.name == 0) return dlls;
    check_library_count(dlls.size());
    dlls.push_back({read_pe_name(file, coff, entry.name),
                    entry.lookup_table != 0 ? entry.lookup_table : entry.address_table});
  }
}

void for_each_import(Source& file, const Coff& coff, const ImportedDll& dll,
                     const VisitName& visit) {
  if (coff.has_32_bit_pointers) return;
  constexpr std::uint64_t kByNumber = std::uint64_t{1} << 63, kHintBytes = 2;
  for (std::uint64_t at = offset_of(coff, dll.lookup_table);; at += sizeof at) {
    const auto entry = file.read_value<std::uint64_t>(at, "the table of imports");
    if (entry == 0) return;
    if ((entry & kByNumber) == 0) visit(read_pe_name(file, coff, entry + kHintBytes));
  }
}

void for_each_export(Source& file, const Coff& coff, const VisitName& visit) {
  if (coff.exports.offset == 0) return;
  constexpr std::size_t kCountAt = 24, kNamesAt = 32;
  const std::string table = file.read_all({offset_of(coff, coff.exports.offset), coff.exports.size},
                                          "the table of exports");
  const std::uint64_t names = load<std::uint32_t>(table, kNamesAt) - coff.exports.offset;
  for (std::uint64_t i = 0; i < load<std::uint32_t>(table, kCountAt); ++i) {
    const std::uint64_t name = load<std::uint32_t>(table, names + 4 * i) - coff.exports.offset;
    if (name >= table.size()) fail_damaged(0, "an exported name lies outside its table");
    visit(name_at(table, name));
  }
}

std::vector<Range> linking_tables(const Coff& coff) {
  constexpr std::uint64_t kMostBytes = 8 * kMiB;
  std::vector<Range> tables;
  // The names follow the table of imports, and its size leaves them out.
  if (coff.imports.offset != 0) {
    tables.push_back({offset_of(coff, coff.imports.offset), kMostBytes / 4});
  }
  if (coff.exports.offset != 0) {
    tables.push_back(
        {offset_of(coff, coff.exports.offset), std::min(coff.exports.size, kMostBytes)});
  }
  return tables;
}

std::vector<CoffPointer> read_pointers(Source& source, const Coff& coff,
                                       const CoffSection& section) {
  // A relocation is {u32 offset, u32 symbol, u16 type}. A symbol is a name, its offset in its
  // section, and that section's number from 1, which /bigobj widens to 32 bits.
  constexpr std::size_t kValueAt = 8, kSectionAt = 12, kBigSymbolBytes = 20;
  const std::string table = source.read_all(section.relocations, "a table of relocations");
  std::vector<CoffPointer> pointers;
  for (std::size_t at = 0; at < table.size(); at += kRelocationBytes) {
    const std::uint64_t index = load<std::uint32_t>(table, at + 4);
    const std::string symbol = source.read_all(
        {coff.symbols.offset + index * coff.symbol_bytes, coff.symbol_bytes}, "the symbol table");
    const std::size_t number = coff.symbol_bytes == kBigSymbolBytes
                                   ? load<std::uint32_t>(symbol, kSectionAt)
                                   : load<std::uint16_t>(symbol, kSectionAt);
    if (number == 0 || number > coff.sections.size()) continue;
    pointers.push_back(
        {section.bytes.offset + load<std::uint32_t>(table, at),
         coff.sections[number - 1].bytes.offset + load<std::uint32_t>(symbol, kValueAt)});
  }
  return pointers;
}

}  // namespace cuprobe
