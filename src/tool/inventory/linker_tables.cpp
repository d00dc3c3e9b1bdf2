// Reads the dynamic section and the symbols of ELF, and the imports and exports of Windows's files.
#include "tool/inventory/linker_tables.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/frameworks/pytorch.hpp"
#include "tool/inventory/compiler_search.hpp"

namespace cuprobe {
namespace {

constexpr std::int64_t kDtVersym = 0x6FFFFFF0;
/// Keeps the work bounded where a hash table is damaged.
constexpr std::uint64_t kMaxSymbols = 2'000'000;

/// Only the hash table says how long the symbol table is. In GNU's, the last chain ends it.
std::uint64_t count_symbols(Source& source, const DynamicSection& dynamic) {
  constexpr const char* kWhat = "the symbol hash table";
  constexpr std::uint64_t kWord = sizeof(std::uint32_t);
  if (const auto table = dynamic.offset_of(kDtHash)) {
    return source.read_value<std::uint32_t>(*table + kWord, kWhat);
  }
  const auto table = dynamic.offset_of(kDtGnuHash);
  if (!table) fail_damaged(0, "there is no symbol hash table");
  struct Header {
    std::uint32_t buckets, first_symbol, bloom_words, bloom_shift;
  };
  const auto header = source.read_value<Header>(*table, kWhat);
  const Range buckets{*table + sizeof(Header) + header.bloom_words * sizeof(std::uint64_t),
                      std::min<std::uint64_t>(header.buckets, kMaxSymbols) * kWord};
  std::uint64_t last = 0;
  for (const auto first : source.read_array<std::uint32_t>(buckets, kWhat)) {
    last = std::max<std::uint64_t>(last, first);
  }
  if (last < header.first_symbol) return header.first_symbol;
  Window chains(source);
  const auto ends_chain = [&](std::uint64_t symbol) {
    const std::uint64_t at = buckets.offset + buckets.size + (symbol - header.first_symbol) * kWord;
    return (load<std::uint32_t>(chains.peek(at, kWord)) & 1) != 0;
  };
  while (last < kMaxSymbols && !ends_chain(last)) ++last;
  return last + 1;
}

struct SymbolEntry {
  std::uint32_t name;
  std::uint16_t version;
  bool is_defined;
};

/// The definitions and the references that are not weak, in the order of their names' offsets.
std::vector<SymbolEntry> read_entries(Source& source, const DynamicSection& dynamic) {
  const std::uint64_t count = count_symbols(source, dynamic);
  const auto table = dynamic.offset_of(kDtSymtab);
  if (!table || count > kMaxSymbols) fail_damaged(0, "the symbol table is missing or too long");
  std::vector<std::uint16_t> versions(count);
  if (const auto at = dynamic.offset_of(kDtVersym)) {
    versions = source.read_array<std::uint16_t>({*at, count * 2}, "the symbol versions");
  }
  std::vector<SymbolEntry> entries;
  Window window(source, *table + count * sizeof(ElfSymbol));
  for (std::uint64_t i = 1; i < count; ++i) {
    const auto symbol =
        load<ElfSymbol>(window.peek(*table + i * sizeof(ElfSymbol), sizeof(ElfSymbol)));
    const bool is_defined = symbol.st_shndx != kShnUndef;
    if (symbol.binding() == kStbLocal || (!is_defined && symbol.binding() == kStbWeak)) continue;
    entries.push_back({symbol.st_name, versions[i], is_defined});
  }
  std::sort(entries.begin(), entries.end(),
            [](SymbolEntry a, SymbolEntry b) { return a.name < b.name; });
  return entries;
}

bool is_cuda(std::string_view name) { return find_cuda_library(name) != nullptr; }

/// A symbol without a version, as all of NCCL's are, shows its library only by its prefix.
const std::string* library_by_prefix(std::string_view symbol, const Linkage& linkage) {
  // nvcc itself writes this call into each launch, and every runtime has it.
  const NvidiaLibrary* library = symbol == "cudaLaunchKernel" ? nullptr : library_of_symbol(symbol);
  if (library == nullptr) return nullptr;
  return find_first(linkage.needed,
                    [&](const auto& name) { return find_cuda_library(name) == library; });
}

/// Far more than all of CUDA's and PyTorch's libraries define.
constexpr std::size_t kMaxImports = 200'000;

/// Keeps all that a CUDA library defines, and of another file what looks like CUDA's or PyTorch's.
Symbols read_elf_symbols(Source& source, const DynamicSection& dynamic, const Linkage& linkage,
                         std::string_view own_name) {
  const bool is_cuda_library = is_cuda(own_name);
  const bool is_torch = is_torch_library(own_name);
  std::map<std::uint16_t, std::string> versions;  // The library that must define each.
  for (NeededVersion& version : read_needed_versions(source, dynamic)) {
    versions[version.number] = std::move(version.library);
  }
  const Range strings{dynamic.offset_of(kDtStrtab).value_or(0),
                      dynamic.value_of(kDtStrsz).value_or(0)};
  Window window(source, strings.offset + strings.size);
  Symbols symbols;
  for (const SymbolEntry& entry : read_entries(source, dynamic)) {
    const std::string_view bytes = window.peek(strings.offset + entry.name, limits::kNameBytes);
    const std::string_view name = bytes.substr(0, bytes.find('\0'));
    if (name.size() == bytes.size() && name.size() < limits::kNameBytes) {
      fail_damaged(strings.offset, "the names of the symbols are cut short");
    }
    if (entry.is_defined) {
      const bool is_kept = is_cuda_library || is_torch_symbol(name) ||
                           (!starts_with(name, "_Z") && library_of_symbol(name) != nullptr);
      if (is_kept) symbols.defined.push_back(Symbols::hash(name));
      continue;
    }
    if (symbols.imports.size() == kMaxImports) continue;
    const auto version = versions.find(entry.version);
    const std::string* library =
        version != versions.end() ? &version->second : library_by_prefix(name, linkage);
    if (library != nullptr && is_cuda(*library)) {
      symbols.imports.push_back({std::string(name), *library});
    } else if (!is_torch && is_torch_symbol(name)) {
      symbols.imports.push_back({std::string(name), ""});
    }
  }
  return symbols;
}

/// On Windows, each import names its DLL.
Symbols read_pe_symbols(Source& source, const Coff& coff, std::string_view own_name) {
  Symbols symbols;
  for (const ImportedDll& dll : read_imported_dlls(source, coff)) {
    const bool is_torch = is_torch_library(dll.name) && !is_torch_library(own_name);
    if (!is_torch && !is_cuda(dll.name)) continue;
    for_each_import(source, coff, dll, [&](std::string_view name) {
      if (symbols.imports.size() == kMaxImports) fail_damaged(0, "it imports too much");
      symbols.imports.push_back({std::string(name), is_torch ? "" : dll.name});
    });
  }
  if (is_cuda(own_name) || is_torch_library(own_name)) {
    for_each_export(source, coff,
                    [&](std::string_view name) { symbols.defined.push_back(Symbols::hash(name)); });
  }
  return symbols;
}

/// `read` gives the symbols, where they are of use and whole.
template <class Read>
void add_symbols(HostFile& file, std::string_view name, Read read) {
  const auto matters = [](std::string_view library) {
    return is_cuda(library) || is_torch_library(library);
  };
  if (!matters(name) && !any(file.linkage.needed, matters) && !file.compiler) return;
  Result<Symbols> symbols = guarded("", read);
  // No release of a library is empty, so that is a placeholder, of which we cannot tell anything.
  if (!symbols || (is_cuda(name) && symbols->defined.empty())) return;
  std::sort(symbols->defined.begin(), symbols->defined.end());
  file.symbols = std::move(*symbols);
  if (file.compiler && file.compiler->kind == Compiler::Kind::unnamed) {
    file.compiler->kind = compiler_kind_by(*file.symbols);
  }
}

}  // namespace

void read_linker_tables(Source& source, std::string_view name, HostFile& file) {
  file.size_bytes = source.size();
  const std::string head = source.read_some({0, 4 * kKiB});
  file.is_windows = is_pe(head);
  if (file.is_windows) {
    const Coff coff = read_coff(source);
    file.linkage.machine = coff.machine;
    file.linkage.is_program = !coff.is_dll;
    for (ImportedDll& dll : read_imported_dlls(source, coff)) {
      file.linkage.needed.push_back(std::move(dll.name));
    }
    return add_symbols(file, name, [&] { return read_pe_symbols(source, coff, name); });
  }
  if (!is_elf64(head)) fail_damaged(0, "it is not ELF");
  const Elf elf = read_elf(source);
  file.linkage.machine = elf.header.e_machine;
  const DynamicSection dynamic(source, elf);
  file.linkage = read_linkage(elf, dynamic);
  if (file.linkage.soname && !is_cuda(name)) name = *file.linkage.soname;
  add_symbols(file, name, [&] { return read_elf_symbols(source, dynamic, file.linkage, name); });
}

}  // namespace cuprobe
