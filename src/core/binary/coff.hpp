// The headers of Windows' executables and DLLs (PE), and of its objects (COFF).
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/source.hpp"

namespace cuprobe {

constexpr std::uint16_t kPeAmd64 = 0x8664, kPeArm64 = 0xAA64;

bool is_pe(std::string_view head);
bool is_coff_object(std::string_view head);

struct CoffSection {
  /// Cut to eight characters, as a linker does. "/4" until read_long_names() has looked it up.
  std::string name;
  Range bytes;                ///< Empty for uninitialised data.
  std::uint64_t address = 0;  ///< Relative to the image base.
  Range relocations;
  bool executable = false;
};

struct Coff {
  std::vector<CoffSection> sections;
  Range symbols;  ///< The table of long names follows it.
  std::size_t symbol_bytes = 0;
  std::uint64_t image_base = 0;
  bool has_32_bit_pointers = false;
  std::uint16_t machine = 0;
  bool is_dll = false;
  Range exports;  ///< By addresses, which are relative to the image base. 0 where it has none.
  Range imports;
};

/// The headers, which come first in a file.
Coff read_coff(Source& source);
/// The names that did not fit their headers, which come last.
void read_long_names(Source& source, Coff& coff);

/// A DLL that a module cannot start without. Those that are loaded on first use may well be absent.
struct ImportedDll {
  std::string name;
  std::uint32_t lookup_table = 0;
};

std::vector<ImportedDll> read_imported_dlls(Source& file, const Coff& coff);

/// Each gets the names of the symbols. Those that go by number have none.
using VisitName = std::function<void(std::string_view name)>;
void for_each_import(Source& file, const Coff& coff, const ImportedDll& dll,
                     const VisitName& visit);
void for_each_export(Source& file, const Coff& coff, const VisitName& visit);

/// Where the three calls above read, in the files that linkers make.
std::vector<Range> linking_tables(const Coff& coff);

/// In an object, a pointer that the linker has yet to fill in.
struct CoffPointer {
  std::uint64_t offset = 0;  ///< Both are offsets in the file.
  std::uint64_t target = 0;  ///< The pointer's present value is to be added.
};

/// Those within `section` that lead to one of the object's own sections.
std::vector<CoffPointer> read_pointers(Source& source, const Coff& coff,
                                       const CoffSection& section);

}  // namespace cuprobe
