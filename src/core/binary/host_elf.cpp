// Reads ELF executables, shared libraries and objects.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/container.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/read.hpp"
#include "core/binary/search.hpp"
#include "core/binary/window.hpp"
#include "core/binary/wrappers.hpp"

namespace cuprobe {
namespace {

/// Whether `bytes` start within a run of the relocations that lld needs for its wrappers.
bool has_relative_relocations(std::string_view bytes) {
  constexpr std::uint64_t kRelativeX86 = 8, kRelativeAarch64 = 1027;
  constexpr std::size_t kEnough = 4;
  if (bytes.size() < (kEnough + 1) * sizeof(ElfRelocation)) return false;
  for (std::size_t start = 0; start < sizeof(ElfRelocation); start += 8) {
    std::size_t count = 0;
    for (; count < kEnough; ++count) {
      const auto info = load<std::uint64_t>(bytes, start + count * sizeof(ElfRelocation));
      if (info != kRelativeX86 && info != kRelativeAarch64) break;
    }
    if (count == kEnough) return true;
  }
  return false;
}

void keep_by_segments(Source& source, const Elf& elf) {
  Range last;
  for (const ElfSegment& segment : elf.segments) {
    if (segment.p_type == kPtDynamic) source.keep(range_of(segment));
    if (segment.p_type != kPtLoad) continue;
    if (segment.p_offset >= last.offset) last = range_of(segment);
    // Without sections, the wrappers are searched for in all writable data.
    if (elf.header.e_shoff == 0 && (segment.p_flags & kPfW) != 0) source.keep(range_of(segment));
  }
  // patchelf moves tables into a new last segment.
  source.keep({last.offset, std::min(last.size, 4 * kMiB)});
  // Before that segment, this name would match every cubin that is kept as data.
  keep_around(source, ".shstrtab", last.offset);
}

/// Tells a stream to keep all that is read of a host ELF file after the search. The headers that
/// locate those tables come late, so this goes by where linkers put them and by what they hold.
/// A miss makes the file `unknown`.
void keep_elf_tables(Source& source, const ElfHeader& header) {
  const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : 256 * kKiB;
  const Range sections{header.e_shoff, count * sizeof(ElfSection)};
  keep_around(source, kWrapperMarker);
  // An object's names, symbols and relocations lie before its section headers.
  if (header.e_type == kEtRel) return keep_before(source, sections, 20 * kMiB);

  if (header.e_shoff != 0) keep_before(source, sections, kMiB);
  // lld and Go write the section names far from the headers.
  keep_around(source, ".bss\0"sv);
  // The names of needed libraries, among a large library's many megabytes of symbol names.
  keep_around(source, ".so.");
  keep_around(source, ".so\0"sv);
  source.keep_where([](std::uint64_t, std::string_view b) { return has_relative_relocations(b); },
                    20 * kMiB);

  if (header.e_phoff < 4 * kKiB) return keep_by_segments(source, read_elf(source));
  // A tool has moved the program headers, and reading them now would drop all that lies between.
  keep_before(source, {header.e_phoff, 4 * kMiB}, 4 * kMiB);
  constexpr auto kGnuHashTag = "\xF5\xFE\xFF\x6F\0\0\0\0"sv;  // Shows the dynamic section.
  keep_around(source, kGnuHashTag);
}

constexpr std::string_view kContainerSection = ".nv_fatbin";
constexpr std::string_view kRelocatableSection = "__nv_relfatbin";
constexpr std::string_view kOffloadingSection = ".llvm.offloading";
constexpr std::string_view kWrapperSection = ".nvFatBinSegment";

bool holds_containers(const Elf& elf, const ElfSection& section) {
  const std::string_view name = elf.name_of(section);
  return name == kContainerSection || name == kRelocatableSection;
}

bool is_code_or_table(const Elf& elf, const ElfSection& section) {
  constexpr std::uint32_t kTables[] = {kShtSymtab, kShtDynsym, kShtStrtab,
                                       kShtRela,   kShtHash,   kShtGnuHash};
  if (includes(kTables, section.sh_type)) return true;
  const std::string_view name = elf.name_of(section);
  if (section.sh_type == kShtNobits || holds_containers(elf, section)) return false;
  return (section.sh_flags & kShfExecinstr) != 0 || starts_with(name, ".debug_") ||
         starts_with(name, ".eh_frame") || name == ".gcc_except_table";
}

SearchPlan plan_search(const Elf& elf, const ReadContext& context) {
  SearchPlan plan{{}, {}, context.threads};
  for (const ElfSection& section : elf.sections) {
    const Range bytes = range_of(section);
    if (holds_containers(elf, section)) plan.cuda_sections.push_back(bytes);
    if (is_worth_leaving_out(bytes, context.options) && is_code_or_table(elf, section)) {
      plan.left_out.push_back(bytes);
    }
  }
  if (context.cuda_sections_only && !elf.sections.empty()) {
    plan.left_out = ranges_between(plan.cuda_sections);
  }
  return plan;
}

/// Fills in `elf` too. A file's headers are read first, to spare most of the search. A stream's
/// can only be read afterwards.
FoundCode search(Source& source, const ReadContext& context, Elf& elf) {
  const auto header = source.read_value<ElfHeader>(0, "the ELF header");
  const bool has_sections = header.e_shoff != 0 && !context.loaded_at;
  const Depth depth =
      depth_for(context.options, has_sections ? Depth::sample : Depth::every_container);
  const auto read_headers = [&] {
    elf = read_elf(source);
    if (has_sections) read_sections(source, elf);
    return plan_search(elf, context);
  };
  if (kIsTwoFiles || source.can_go_back()) return {source, depth, read_headers()};
  keep_elf_tables(source, header);
  FoundCode found(source, depth);
  found.forget(read_headers().left_out);
  return found;
}

void check_extent(Source& source, const Elf& elf) {
  const std::uint64_t size = source.size();
  for (const ElfSection& section : elf.sections) {
    const bool has_bytes = section.sh_type != kShtNobits && section.sh_type != kShtNull;
    if (has_bytes && section.sh_size != 0 && !range_of(section).fits(size)) {
      fail_damaged(section.sh_offset, cat("section ", elf.name_of(section), " is cut short"));
    }
  }
  // A debug-only file keeps the program headers of bytes that it no longer has.
  if (!elf.sections.empty()) return;
  for (const ElfSegment& segment : elf.segments) {
    if (segment.p_type == kPtLoad && segment.p_filesz != 0 && !range_of(segment).fits(size)) {
      fail_damaged(segment.p_offset, "a segment is cut short");
    }
  }
}

std::optional<std::string> hidden_code(const Elf& elf) {
  const bool has_containers =
      any(elf.sections, [&](const ElfSection& s) { return holds_containers(elf, s); });
  for (const ElfSection& section : elf.sections) {
    const std::string_view name = elf.name_of(section);
    if (section.sh_type == kShtNobits && holds_containers(elf, section)) {
      return "a debug-only file: its device code sections are NOBITS; read the real binary";
    }
    if (has_containers) continue;
    if (name == kOffloadingSection) {
      return "its device code is in .llvm.offloading until it is linked";
    }
    if (starts_with(name, ".gnu.lto_") &&
        (contains(name, "__fatDeviceText") || contains(name, "__cudaRegister"))) {
      return "a slim GCC LTO object hides its fatbin until it is linked";
    }
  }
  return std::nullopt;
}

/// Calls `visit` for each relocation until it returns false, a few at a time: the table can be tens
/// of megabytes.
template <class Visit>
void for_each_relocation(Source& source, Range table, Visit visit) {
  Window window(source, table.end());
  constexpr std::uint64_t kBatch = 2048 * sizeof(ElfRelocation);
  for (std::uint64_t done = 0; done < table.size; done += kBatch) {
    const auto bytes = window.peek(table.offset + done, kBatch);
    if (bytes.empty()) fail_damaged(table.offset, "the relocations are cut short");
    for (std::size_t at = 0; at + sizeof(ElfRelocation) <= bytes.size();
         at += sizeof(ElfRelocation)) {
      if (!visit(load<ElfRelocation>(bytes, at))) return;
    }
  }
}

void resolve_in_object(Source& source, const Elf& elf, std::vector<Wrapper>& wrappers) {
  const auto* section = elf.find_section(kWrapperSection);
  const auto* table = elf.find_section(cat(".rela", kWrapperSection));
  if (section == nullptr || table == nullptr || table->sh_link >= elf.sections.size()) return;
  const std::uint64_t symbols = elf.sections[table->sh_link].sh_offset;
  for_each_relocation(source, range_of(*table), [&](const ElfRelocation& relocation) {
    Wrapper* wrapper = with_pointer_at(wrappers, section->sh_offset + relocation.r_offset);
    if (wrapper == nullptr) return true;
    const auto symbol = source.read_value<ElfSymbol>(
        symbols + relocation.symbol() * sizeof(ElfSymbol), "the symbol table");
    if (symbol.st_shndx >= elf.sections.size()) return true;
    wrapper->container = elf.sections[symbol.st_shndx].sh_offset + symbol.st_value +
                         static_cast<std::uint64_t>(relocation.r_addend);
    return true;
  });
}

/// lld leaves the pointers of a PIE or a shared library zero on disk.
void fill_zero_pointers(Source& source, const Elf& elf, Range relocations, std::uint64_t load_bias,
                        std::vector<Wrapper>& wrappers) {
  auto missing = std::count_if(wrappers.begin(), wrappers.end(),
                               [](const Wrapper& wrapper) { return wrapper.pointer == 0; });
  if (missing == 0) return;
  for_each_relocation(source, relocations, [&](const ElfRelocation& relocation) {
    Wrapper* wrapper = with_pointer_at(wrappers, elf.offset_of(relocation.r_offset));
    if (wrapper != nullptr && wrapper->pointer == 0) {
      wrapper->pointer = load_bias + static_cast<std::uint64_t>(relocation.r_addend);
      --missing;
    }
    return missing > 0;
  });
}

std::vector<Wrapper> wrappers_of(Source& source, const Elf& elf) {
  std::vector<Wrapper> wrappers;
  if (const auto* section = elf.find_section(kWrapperSection)) {
    if (section->sh_type != kShtNobits) find_wrappers(source, range_of(*section), wrappers);
  } else if (elf.sections.empty()) {
    std::uint64_t searched = 0;
    for (const ElfSegment& segment : elf.segments) {
      const bool writable = segment.p_type == kPtLoad && (segment.p_flags & kPfW) != 0;
      if (!writable || segment.p_offset < searched) continue;
      find_wrappers(source, range_of(segment), wrappers);
      searched = segment.p_offset + segment.p_filesz;
    }
  }
  return wrappers;
}

}  // namespace

void read_host_elf(Source& source, const ReadContext& context, Binary& binary) {
  Elf elf;
  FoundCode found = search(source, context, elf);
  if (!context.loaded_at) check_extent(source, elf);

  for (const ElfSection& section : elf.sections) {
    const std::string_view name = elf.name_of(section);
    if (section.sh_type == kShtNobits) continue;
    if (name == kContainerSection) found.claim(range_of(section), Role::registered);
    if (name == kRelocatableSection) found.claim(range_of(section), Role::relocatable);
  }
  if (const Failure* damage = found.damage()) fail(damage->code, damage->cause);

  const ElfSegment* first = find_with(elf.segments, &ElfSegment::p_type, kPtLoad);
  const std::uint64_t load_bias = context.loaded_at && first != nullptr
                                      ? *context.loaded_at - (first->p_vaddr - first->p_offset)
                                      : 0;
  const auto* dynamic_section = elf.find_section(".dynamic");
  const bool debug_only = dynamic_section != nullptr && dynamic_section->sh_type == kShtNobits;
  Range relocations;
  if (!debug_only) {
    const DynamicSection dynamic(source, elf, load_bias);
    binary.soname = dynamic.soname();
    binary.needed = dynamic.strings_of({kDtNeeded});
    if (const auto table = dynamic.offset_of(kDtRela)) {
      relocations = {*table, dynamic.value_of(kDtRelasz).value_or(0)};
    }
  }
  std::vector<Wrapper> wrappers;
  if (found.has_containers()) wrappers = wrappers_of(source, elf);
  const bool needs_relocations = roles_depend_on(wrappers, found);
  if (binary.format == Format::object) {
    if (needs_relocations) resolve_in_object(source, elf, wrappers);
  } else {
    if (needs_relocations) fill_zero_pointers(source, elf, relocations, load_bias, wrappers);
    for (Wrapper& wrapper : wrappers) {
      wrapper.container = elf.offset_of(wrapper.pointer - load_bias);
    }
  }
  settle_roles(wrappers, found, binary);

  if (const ElfSection* offloading = elf.find_section(kOffloadingSection)) {
    // The cubins there are input for a linker, not the program's data.
    remove_where(binary.containers, [&](const Container& container) {
      return container.role == Role::embedded && range_of(*offloading).holds(container.offset);
    });
  }
  if (auto hidden = hidden_code(elf)) binary.unknown = std::move(hidden);
}

}  // namespace cuprobe
