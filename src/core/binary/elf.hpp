// The headers of a 64-bit little-endian ELF file: a host binary or a cubin.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/platform.hpp"
#include "core/base/source.hpp"

namespace cuprobe {

// Not every system has <elf.h>. The fields are named as in the ELF specification, and so are the
// constants (PT_LOAD is kPtLoad), which therefore cannot clash with that header's macros.

constexpr std::string_view kElfMagic = "\177ELF";

constexpr std::size_t kEiClass = 4, kEiData = 5, kEiAbiVersion = 8, kEiNident = 16;
constexpr std::uint16_t kEtRel = 1, kEtExec = 2, kEtDyn = 3, kEtCore = 4;
constexpr std::uint16_t kEmNone = 0, kEmX86_64 = 62, kEmAarch64 = 183, kEmCuda = 190;
constexpr std::uint16_t kOwnMachine = kProcessor == "aarch64" ? kEmAarch64 : kEmX86_64;

struct ElfHeader {
  std::array<std::uint8_t, kEiNident> e_ident;
  std::uint16_t e_type, e_machine;
  std::uint32_t e_version;
  std::uint64_t e_entry, e_phoff, e_shoff;
  std::uint32_t e_flags;
  std::uint16_t e_ehsize, e_phentsize, e_phnum, e_shentsize, e_shnum, e_shstrndx;
};

constexpr std::uint32_t kPtLoad = 1, kPtDynamic = 2, kPtInterp = 3, kPtNote = 4;
constexpr std::uint32_t kPfX = 1, kPfW = 2;

struct ElfSegment {
  std::uint32_t p_type, p_flags;
  std::uint64_t p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align;
};

constexpr std::uint32_t kShtNull = 0, kShtProgbits = 1, kShtSymtab = 2, kShtStrtab = 3;
constexpr std::uint32_t kShtRela = 4, kShtHash = 5, kShtDynamic = 6, kShtNote = 7, kShtNobits = 8;
constexpr std::uint32_t kShtDynsym = 11, kShtGnuHash = 0x6FFFFFF6;
constexpr std::uint64_t kShfAlloc = 2, kShfExecinstr = 4;
constexpr std::uint16_t kShnUndef = 0, kShnCommon = 0xFFF2, kShnXindex = 0xFFFF;

struct ElfSection {
  std::uint32_t sh_name, sh_type;
  std::uint64_t sh_flags, sh_addr, sh_offset, sh_size;
  std::uint32_t sh_link, sh_info;
  std::uint64_t sh_addralign, sh_entsize;
};

constexpr int kSttNotype = 0, kSttObject = 1, kSttFunc = 2, kSttSection = 3;
constexpr int kStbLocal = 0, kStbGlobal = 1, kStbWeak = 2;

struct ElfSymbol {
  std::uint32_t st_name;
  std::uint8_t st_info, st_other;
  std::uint16_t st_shndx;
  std::uint64_t st_value, st_size;

  int type() const { return st_info & 0xF; }
  int binding() const { return st_info >> 4; }
};

struct ElfRelocation {
  std::uint64_t r_offset, r_info;
  std::int64_t r_addend;

  std::uint64_t symbol() const { return r_info >> 32; }
};

constexpr std::int64_t kDtNull = 0, kDtNeeded = 1, kDtHash = 4, kDtStrtab = 5, kDtSymtab = 6;
constexpr std::int64_t kDtRela = 7, kDtRelasz = 8, kDtStrsz = 10, kDtSoname = 14, kDtRpath = 15;
constexpr std::int64_t kDtRunpath = 29, kDtGnuHash = 0x6FFFFEF5;

struct ElfDynamicEntry {
  std::int64_t d_tag;
  std::uint64_t d_val;
};

static_assert(sizeof(ElfHeader) == 64 && sizeof(ElfSegment) == 56 && sizeof(ElfSection) == 64);
static_assert(sizeof(ElfSymbol) == 24 && sizeof(ElfRelocation) == 24);

struct Elf {
  ElfHeader header{};
  std::vector<ElfSegment> segments;
  std::vector<ElfSection> sections;  ///< Empty until read_sections(), and where they are stripped.
  std::string section_names;

  std::string_view name_of(const ElfSection& each) const {
    return name_at(section_names, each.sh_name);
  }
  const ElfSection* find_section(std::string_view name) const;
  /// Where a loaded address lies in the file.
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const;
};

inline Range range_of(const ElfSection& section) { return {section.sh_offset, section.sh_size}; }
inline Range range_of(const ElfSegment& segment) { return {segment.p_offset, segment.p_filesz}; }

bool is_elf64(std::string_view head);
/// The header and the segments, which come first in a file.
Elf read_elf(Source& source);
/// The section headers, which come last.
void read_sections(Source& source, Elf& elf);

// What a program or a shared library asks of the dynamic loader.

/// The entries of a dynamic section, and the tables that they point to.
class DynamicSection {
 public:
  /// `load_bias` is what the loader added to addresses, where `source` is a process's memory.
  DynamicSection(Source& source, const Elf& elf, std::uint64_t load_bias = 0);

  std::optional<std::uint64_t> value_of(std::int64_t tag) const;
  /// Where the table at that entry's address lies in the file.
  std::optional<std::uint64_t> offset_of(std::int64_t tag) const;
  /// The strings that the entries with one of these tags name, in order.
  std::vector<std::string> strings_of(std::initializer_list<std::int64_t> tags) const;
  std::optional<std::string> soname() const;

  /// `index` counts from the start of the string table.
  std::string string_at(std::uint64_t index, std::size_t longest) const;

 private:
  Source& source_;
  const Elf& elf_;
  std::uint64_t load_bias_;
  std::vector<ElfDynamicEntry> entries_;
};

struct Linkage {
  std::uint16_t machine = kEmNone;  ///< kEmNone for an ELF file that is not 64-bit little-endian.
  bool is_program = false;
  bool skips_system_folders = false;  ///< Linked with `-z nodefaultlib`.
  bool refuses_dlopen = false;        ///< Linked with `-z nodlopen`.
  std::optional<std::string> soname;
  std::vector<std::string> needed;     ///< With the libraries that it is a filter for.
  std::vector<std::string> auxiliary;  ///< Loaded where they exist.
  std::optional<std::string> rpath;    ///< Unset beside a RUNPATH, which overrides it.
  std::optional<std::string> runpath;
};

Linkage read_linkage(const Elf& elf, const DynamicSection& dynamic);

/// Empty for a file that is not ELF.
std::optional<Linkage> read_linkage(const std::string& path);

// GNU symbol versions, such as GLIBCXX_3.4.32. The loader checks them before it binds any symbol.

struct NeededVersion {
  std::string library;  ///< The soname of the one that must define it.
  std::string name;
  std::uint16_t number;  ///< What the file's symbols refer to it by.
  bool is_weak;
};

std::vector<NeededVersion> read_needed_versions(Source& source, const DynamicSection& dynamic);
/// Empty for a library without versions, which the loader takes to satisfy every need.
std::vector<std::string> read_defined_versions(Source& source, const DynamicSection& dynamic);

}  // namespace cuprobe
