#include "support/elf.hpp"

#include "support/limits.hpp"
#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {

std::string_view Elf::name_of(const Elf64_Shdr& section) const {
  return name_at(section_names, section.sh_name);
}

const Elf64_Shdr* Elf::find_section(std::string_view name) const {
  return find_first(sections, [&](const Elf64_Shdr& section) { return name_of(section) == name; });
}

std::optional<std::uint64_t> Elf::offset_of(std::uint64_t address) const {
  const Elf64_Phdr* segment = find_first(segments, [&](const Elf64_Phdr& s) {
    return s.p_type == PT_LOAD && Range{s.p_vaddr, s.p_filesz}.holds(address);
  });
  if (segment == nullptr) return std::nullopt;
  return address - segment->p_vaddr + segment->p_offset;
}

bool is_elf64(std::string_view head) {
  return starts_with(head, kElfMagic) && head.size() > EI_DATA && head[EI_CLASS] == ELFCLASS64 &&
         head[EI_DATA] == ELFDATA2LSB;
}

Elf read_elf(Source& source) {
  Elf elf;
  elf.header = source.read_value<Elf64_Ehdr>(0, "the ELF header");
  const Elf64_Ehdr& header = elf.header;
  if (header.e_phnum == 0) return elf;
  if (header.e_phentsize != sizeof(Elf64_Phdr)) {
    fail_damaged(offsetof(Elf64_Ehdr, e_phentsize), "the size of a program header is wrong");
  }
  // Real files have about a dozen, and every address is looked up in them.
  constexpr std::size_t kMaxSegments = 1024;
  if (header.e_phnum > kMaxSegments && header.e_type != ET_CORE) {
    fail_damaged(offsetof(Elf64_Ehdr, e_phnum), "the number of program headers is wrong");
  }
  const std::size_t count = std::min<std::size_t>(header.e_phnum, kMaxSegments);
  elf.segments = source.read_array<Elf64_Phdr>({header.e_phoff, count * sizeof(Elf64_Phdr)},
                                               "the program header table");
  return elf;
}

void read_sections(Source& source, Elf& elf) {
  const Elf64_Ehdr& header = elf.header;
  if (header.e_shoff == 0) return;
  if (header.e_shentsize != sizeof(Elf64_Shdr)) {
    fail_damaged(offsetof(Elf64_Ehdr, e_shentsize), "the size of a section header is wrong");
  }
  // Numbers too large for the ELF header are kept in the first section header.
  const auto first = source.read_value<Elf64_Shdr>(header.e_shoff, "the section header table");
  const std::uint64_t count =
      header.e_shnum != 0 ? header.e_shnum : std::min<std::uint64_t>(first.sh_size, UINT32_MAX);
  const std::uint64_t names = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
  if (count == 0 || names == SHN_UNDEF) return;
  elf.sections = source.read_array<Elf64_Shdr>({header.e_shoff, count * sizeof(Elf64_Shdr)},
                                               "the section header table");
  if (names >= count || elf.sections[names].sh_type != SHT_STRTAB) {
    fail_damaged(header.e_shoff, "the section headers do not lead to their names");
  }
  elf.section_names = source.read_all(range_of(elf.sections[names]), "the section name table");
}

Dynamic read_dynamic(Source& source, const Elf& elf, std::uint64_t load_bias) {
  Dynamic dynamic;
  const auto* segment =
      find_first(elf.segments, [](const Elf64_Phdr& s) { return s.p_type == PT_DYNAMIC; });
  if (segment == nullptr || segment->p_filesz == 0) return dynamic;
  auto entries = source.read_array<Elf64_Dyn>(range_of(*segment), "the dynamic section");
  const auto is_last = [](const Elf64_Dyn& entry) { return entry.d_tag == DT_NULL; };
  entries.erase(std::find_if(entries.begin(), entries.end(), is_last), entries.end());
  if (entries.size() > limits::kNeededLibraries) {
    fail(ErrorCode::over_limit, cat("more than ", limits::kNeededLibraries, " dynamic entries"));
  }

  const auto value_of = [&](Elf64_Sxword tag) -> std::uint64_t {
    const auto* entry = find_first(entries, [&](const Elf64_Dyn& e) { return e.d_tag == tag; });
    return entry != nullptr ? entry->d_un.d_val : 0;
  };
  const auto offset_in = [&](Elf64_Sxword tag) {
    const std::uint64_t address = value_of(tag);  // Some loaders relocate these, and some do not.
    return address == 0 ? std::nullopt
                        : elf.offset_of(address - (address >= load_bias) * load_bias);
  };
  if (const auto table = offset_in(DT_RELA)) dynamic.relocations = {*table, value_of(DT_RELASZ)};
  const auto names = offset_in(DT_STRTAB);
  if (!names) return dynamic;

  for (const Elf64_Dyn& entry : entries) {
    const auto text = [&](std::uint64_t longest = limits::kNameBytes) {
      const std::string bytes = source.read_some({*names + entry.d_un.d_val, longest});
      return bytes.substr(0, bytes.find('\0'));
    };
    if (entry.d_tag == DT_NEEDED) dynamic.needed.push_back(text());
    if (entry.d_tag == DT_SONAME) dynamic.soname = text();
    if (entry.d_tag == DT_RPATH) dynamic.rpath = text(64 * kKiB);
    if (entry.d_tag == DT_RUNPATH) dynamic.runpath = text(64 * kKiB);
  }
  return dynamic;
}

}  // namespace cuprobe
