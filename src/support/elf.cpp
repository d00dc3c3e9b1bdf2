#include "support/elf.hpp"

#include "support/limits.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

Dynamic read_dynamic_entries(Source& source, const Elf& elf, std::uint64_t load_bias,
                             bool with_search_paths) {
  Dynamic dynamic;
  const auto* segment =
      find_first(elf.segments, [](const ElfSegment& s) { return s.p_type == kPtDynamic; });
  if (segment == nullptr || segment->p_filesz == 0) return dynamic;
  auto entries = source.read_array<ElfDynamicEntry>(range_of(*segment), "the dynamic section");
  const auto is_last = [](const ElfDynamicEntry& entry) { return entry.d_tag == kDtNull; };
  entries.erase(std::find_if(entries.begin(), entries.end(), is_last), entries.end());
  if (entries.size() > limits::kNeededLibraries) {
    fail(ErrorCode::over_limit, cat("more than ", limits::kNeededLibraries, " dynamic entries"));
  }

  const auto value_of = [&](std::int64_t tag) -> std::uint64_t {
    const auto* entry =
        find_first(entries, [&](const ElfDynamicEntry& e) { return e.d_tag == tag; });
    return entry != nullptr ? entry->d_val : 0;
  };
  const auto offset_in = [&](std::int64_t tag) {
    const std::uint64_t address = value_of(tag);  // Some loaders relocate these, and some do not.
    return address == 0 ? std::nullopt
                        : elf.offset_of(address - (address >= load_bias) * load_bias);
  };
  if (const auto table = offset_in(kDtRela)) dynamic.relocations = {*table, value_of(kDtRelasz)};
  const auto names = offset_in(kDtStrtab);
  if (!names) return dynamic;

  for (const ElfDynamicEntry& entry : entries) {
    const auto text = [&](std::size_t longest = limits::kNameBytes) {
      return source.read_name(*names + entry.d_val, longest);
    };
    if (entry.d_tag == kDtNeeded) dynamic.needed.push_back(text());
    if (entry.d_tag == kDtSoname) dynamic.soname = text();
    if (!with_search_paths) continue;
    if (entry.d_tag == kDtRpath) dynamic.rpath = text(64 * kKiB);
    if (entry.d_tag == kDtRunpath) dynamic.runpath = text(64 * kKiB);
  }
  return dynamic;
}

}  // namespace

std::string_view Elf::name_of(const ElfSection& section) const {
  return name_at(section_names, section.sh_name);
}

const ElfSection* Elf::find_section(std::string_view name) const {
  return find_first(sections, [&](const ElfSection& section) { return name_of(section) == name; });
}

std::optional<std::uint64_t> Elf::offset_of(std::uint64_t address) const {
  const ElfSegment* segment = find_first(segments, [&](const ElfSegment& s) {
    return s.p_type == kPtLoad && Range{s.p_vaddr, s.p_filesz}.holds(address);
  });
  if (segment == nullptr) return std::nullopt;
  return address - segment->p_vaddr + segment->p_offset;
}

bool is_elf64(std::string_view head) {
  constexpr char kClass64 = 2, kLittleEndian = 1;
  return starts_with(head, kElfMagic) && head.size() > kEiData && head[kEiClass] == kClass64 &&
         head[kEiData] == kLittleEndian;
}

Elf read_elf(Source& source) {
  Elf elf;
  elf.header = source.read_value<ElfHeader>(0, "the ELF header");
  const ElfHeader& header = elf.header;
  if (header.e_phnum == 0) return elf;
  if (header.e_phentsize != sizeof(ElfSegment)) {
    fail_damaged(offsetof(ElfHeader, e_phentsize), "the size of a program header is wrong");
  }
  // Real files have about a dozen, and every address is looked up in them.
  constexpr std::size_t kMaxSegments = 1024;
  if (header.e_phnum > kMaxSegments && header.e_type != kEtCore) {
    fail_damaged(offsetof(ElfHeader, e_phnum), "the number of program headers is wrong");
  }
  const std::size_t count = std::min<std::size_t>(header.e_phnum, kMaxSegments);
  elf.segments = source.read_array<ElfSegment>({header.e_phoff, count * sizeof(ElfSegment)},
                                               "the program header table");
  return elf;
}

void read_sections(Source& source, Elf& elf) {
  const ElfHeader& header = elf.header;
  if (header.e_shoff == 0) return;
  if (header.e_shentsize != sizeof(ElfSection)) {
    fail_damaged(offsetof(ElfHeader, e_shentsize), "the size of a section header is wrong");
  }
  // Numbers too large for the ELF header are kept in the first section header.
  const auto first = source.read_value<ElfSection>(header.e_shoff, "the section header table");
  const std::uint64_t count =
      header.e_shnum != 0 ? header.e_shnum : std::min<std::uint64_t>(first.sh_size, UINT32_MAX);
  const std::uint64_t names = header.e_shstrndx != kShnXindex ? header.e_shstrndx : first.sh_link;
  if (count == 0 || names == kShnUndef) return;
  elf.sections = source.read_array<ElfSection>({header.e_shoff, count * sizeof(ElfSection)},
                                               "the section header table");
  elf.sections[0] = {};  // It is reserved, and some packagers leave junk in it.
  if (names >= count || elf.sections[names].sh_type != kShtStrtab) {
    fail_damaged(header.e_shoff, "the section headers do not lead to their names");
  }
  elf.section_names = source.read_all(range_of(elf.sections[names]), "the section name table");
}

Dynamic read_dynamic(Source& source, const Elf& elf, std::uint64_t load_bias) {
  return read_dynamic_entries(source, elf, load_bias, true);
}

Dynamic read_dynamic_names(Source& source, const Elf& elf, std::uint64_t load_bias) {
  return read_dynamic_entries(source, elf, load_bias, false);
}

}  // namespace cuprobe
