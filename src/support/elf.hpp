// The headers of a 64-bit little-endian ELF file: a host binary or a cubin.
#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <vector>

#include "support/source.hpp"

namespace cuprobe {

constexpr std::string_view kElfMagic = ELFMAG;

struct Elf {
  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments;
  std::vector<Elf64_Shdr> sections;  ///< Empty until read_sections(), and where they are stripped.
  std::string section_names;

  std::string_view name_of(const Elf64_Shdr& section) const;
  const Elf64_Shdr* find_section(std::string_view name) const;
  /// Where a loaded address lies in the file.
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const;
};

inline Range range_of(const Elf64_Shdr& section) { return {section.sh_offset, section.sh_size}; }
inline Range range_of(const Elf64_Phdr& segment) { return {segment.p_offset, segment.p_filesz}; }

bool is_elf64(std::string_view head);
/// The header and the segments, which come first in a file.
Elf read_elf(Source& source);
/// The section headers, which come last.
void read_sections(Source& source, Elf& elf);

/// What the dynamic section tells the loader.
struct Dynamic {
  std::optional<std::string> soname;
  std::vector<std::string> needed;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  Range relocations;
};

/// `load_bias` is what the loader added to addresses, where `source` is a process's memory.
Dynamic read_dynamic(Source& source, const Elf& elf, std::uint64_t load_bias = 0);

}  // namespace cuprobe
