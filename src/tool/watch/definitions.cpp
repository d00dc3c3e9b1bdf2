// Finds functions by reading the symbol tables of the loaded files. dlsym and dlvsym cannot do that
// job: another library may have replaced them, they clear the program's pending error, dlvsym
// passes over unversioned definitions, and glibc 2.28's dlsym gives a symbol's oldest version.
//
// Sanitizers call dlsym before their stand-ins for libc work, so the search calls nothing of libc.
#include "tool/watch/definitions.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <cstdint>

#include "tool/watch/basics.hpp"
#include "tool/watch/loaded_files.hpp"

namespace cuprobe::watch {
namespace {

template <class T>
const T* bytes_after(const void* start, std::uint64_t count) {
  return reinterpret_cast<const T*>(static_cast<const char*>(start) + count);
}

/// Reads the dynamic symbols of one loaded file.
class SymbolTable {
 public:
  explicit SymbolTable(const link_map& file) : file_(file) {}

  bool is_part_of_libc() const {
    const Elf64_Dyn* soname = entry(DT_SONAME);
    const char* name = soname != nullptr ? text_at(soname->d_un.d_val) : "";
    // Before glibc 2.34, the loader's calls are in libdl.
    return matches(name, "libc.so.6", Match::whole) || matches(name, "libdl.so.2", Match::whole);
  }

  /// Returns the definition that is unversioned, or whose version matches, or else null.
  void* find(const char* name, const char* version, Match match) const {
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto* versions = table<Elf64_Versym>(DT_VERSYM);
    const Elf64_Sym* found = nullptr;
    const Range range = candidates_for(name);
    for (std::uint32_t i = range.first; i < range.end; ++i) {
      const Elf64_Sym& symbol = symbols[i];
      if (symbol.st_shndx == SHN_UNDEF) continue;
      if (!matches(text_at(symbol.st_name), name, Match::whole)) continue;
      const Elf64_Versym index = versions != nullptr ? versions[i] : VER_NDX_GLOBAL;
      const char* its_version = version_name(index & ~kNotDefault);
      if (its_version != nullptr && !matches(its_version, version, match)) continue;
      if (found == nullptr || (index & kNotDefault) == 0) found = &symbol;
    }
    return found != nullptr ? address_of(*found) : nullptr;
  }

 private:
  static constexpr Elf64_Versym kNotDefault = 0x8000;

  struct Range {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  const Elf64_Dyn* entry(Elf64_Sxword tag) const {
    for (const Elf64_Dyn* each = file_.l_ld; each != nullptr && each->d_tag != DT_NULL; ++each) {
      if (each->d_tag == tag) return each;
    }
    return nullptr;
  }

  void* in_memory(Elf64_Addr address) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF keeps addresses as numbers.
    return reinterpret_cast<void*>(file_.l_addr + address);
  }

  template <class T>
  const T* table(Elf64_Sxword tag) const {
    const Elf64_Dyn* found = entry(tag);
    if (found == nullptr) return nullptr;
    // The loader has added the file's base to some entries, and not to others.
    const Elf64_Addr address = found->d_un.d_ptr;
    return static_cast<const T*>(
        in_memory(address < file_.l_addr ? address : address - file_.l_addr));
  }

  const char* text_at(std::uint64_t offset) const { return table<char>(DT_STRTAB) + offset; }

  /// Returns null for the index of an unversioned symbol.
  const char* version_name(unsigned index) const {
    const auto* each = index > VER_NDX_GLOBAL ? table<Elf64_Verdef>(DT_VERDEF) : nullptr;
    while (each != nullptr && each->vd_ndx != index) {
      each = each->vd_next != 0 ? bytes_after<Elf64_Verdef>(each, each->vd_next) : nullptr;
    }
    if (each == nullptr) return nullptr;
    return text_at(bytes_after<Elf64_Verdaux>(each, each->vd_aux)->vda_name);
  }

  /// Returns the symbols that may have this name. GNU's hash table keeps those of a bucket side by
  /// side. Where a file has only the older table, they are all of its symbols.
  Range candidates_for(const char* name) const {
    struct GnuHash {
      std::uint32_t bucket_count;
      std::uint32_t first_symbol;
      std::uint32_t filter_words;
      std::uint32_t filter_shift;
    };
    struct OldHash {
      std::uint32_t bucket_count;
      std::uint32_t symbol_count;
    };
    const auto* header = table<GnuHash>(DT_GNU_HASH);
    if (header == nullptr) {
      const auto* old = table<OldHash>(DT_HASH);
      return {0, old != nullptr ? old->symbol_count : 0};
    }
    if (header->bucket_count == 0) return {};
    std::uint32_t hash = 5381;
    for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
    const auto* buckets =
        bytes_after<std::uint32_t>(header + 1, header->filter_words * sizeof(Elf64_Xword));
    const std::uint32_t first = buckets[hash % header->bucket_count];
    if (first == 0) return {};
    // Each symbol has a word after the buckets, whose lowest bit marks the last of its bucket.
    const std::uint32_t* words = buckets + header->bucket_count;
    std::uint32_t last = first;
    while ((words[last - header->first_symbol] & 1) == 0) ++last;
    return {first, last + 1};
  }

  void* address_of(const Elf64_Sym& symbol) const {
    void* address = in_memory(symbol.st_value);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) return address;
    // Such a symbol chooses its function. The argument lists the processor's optional features.
    return reinterpret_cast<void* (*)(std::uint64_t)>(address)(0);
  }

  const link_map& file_;
};

constexpr const char* kAnyGlibc = "GLIBC_";

/// The files that a program starts with are listed in the order in which the loader searches them.
void* find_after_us(const char* symbol, const char* version, Match match) {
  for (const link_map* file = own_object()->l_next; file != nullptr; file = file->l_next) {
    if (void* found = SymbolTable(*file).find(symbol, version, match)) return found;
  }
  return nullptr;
}

}  // namespace

void* next_definition(const char* symbol) {
  return find_after_us(symbol, kAnyGlibc, Match::prefix);
}

void* next_definition_of_version(const char* symbol, const char* version) {
  return find_after_us(symbol, version, Match::whole);
}

void* libc_definition(const char* symbol) {
  for (const link_map* file = _r_debug.r_map; file != nullptr; file = file->l_next) {
    const SymbolTable symbols(*file);
    if (!symbols.is_part_of_libc()) continue;
    if (void* found = symbols.find(symbol, kAnyGlibc, Match::prefix)) return found;
  }
  return nullptr;
}

void* find_through(const char* file, const char* symbol) {
  void* handle = file != nullptr ? libc_dlopen.get()(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* found = nullptr;
  if (handle != nullptr) {
    found = libc_dlsym.get()(handle, symbol);
    libc_dlclose.get()(handle);
  }
  libc_dlerror.get()();  // The program would take a failure of ours for its own.
  return found;
}

}  // namespace cuprobe::watch
