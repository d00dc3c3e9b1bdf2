// Reads the headers, the dynamic section and the symbol versions of an ELF file.
#include "core/binary/elf.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"

namespace cuprobe {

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

namespace {

constexpr std::int64_t kDtFlags1 = 0x6FFFFFFB, kDtAuxiliary = 0x7FFFFFFD, kDtFilter = 0x7FFFFFFF;
constexpr std::uint64_t kDf1Noopen = 0x40, kDf1Nodeflib = 0x800, kDf1Pie = 0x8000000;

std::optional<std::string> last_of(std::vector<std::string> strings) {
  if (strings.empty()) return std::nullopt;
  return std::move(strings.back());
}

constexpr std::int64_t kDtVerdef = 0x6FFFFFFC, kDtVerneed = 0x6FFFFFFE;
constexpr std::uint16_t kVerFlgWeak = 2;
constexpr const char* kVersionTable = "a table of versions";

struct Verneed {
  std::uint16_t vn_version, vn_cnt;
  std::uint32_t vn_file, vn_aux, vn_next;
};
struct Vernaux {
  std::uint32_t vna_hash;
  std::uint16_t vna_flags, vna_other;
  std::uint32_t vna_name, vna_next;
};
struct Verdef {
  std::uint16_t vd_version, vd_flags, vd_ndx, vd_cnt;
  std::uint32_t vd_hash, vd_aux, vd_next;
};

}  // namespace

DynamicSection::DynamicSection(Source& source, const Elf& elf, std::uint64_t load_bias)
    : source_(source), elf_(elf), load_bias_(load_bias) {
  const ElfSegment* segment = find_with(elf.segments, &ElfSegment::p_type, kPtDynamic);
  if (segment == nullptr) return;
  Range range = range_of(*segment);
  range.size =
      std::min<std::uint64_t>(range.size, (limits::kNeededLibraries + 1) * sizeof(ElfDynamicEntry));
  for (const auto& entry : source.read_array<ElfDynamicEntry>(range, "the dynamic section")) {
    if (entry.d_tag == kDtNull) break;
    entries_.push_back(entry);
  }
  if (entries_.size() > limits::kNeededLibraries) {
    fail(ErrorCode::over_limit, cat("more than ", limits::kNeededLibraries, " dynamic entries"));
  }
}

std::optional<std::uint64_t> DynamicSection::value_of(std::int64_t tag) const {
  const auto* entry = find_with(entries_, &ElfDynamicEntry::d_tag, tag);
  return entry != nullptr ? std::optional(entry->d_val) : std::nullopt;
}

std::optional<std::uint64_t> DynamicSection::offset_of(std::int64_t tag) const {
  const auto address = value_of(tag);
  if (!address) return std::nullopt;
  // Some loaders relocate these, and some do not.
  return elf_.offset_of(*address >= load_bias_ ? *address - load_bias_ : *address);
}

std::string DynamicSection::string_at(std::uint64_t index, std::size_t longest) const {
  const auto table = offset_of(kDtStrtab);
  if (!table) fail_damaged(0, "the dynamic section has no string table");
  std::string name = source_.read_name(*table + index, longest);
  if (source_.read_some({*table + index + name.size(), 1}) != std::string(1, '\0')) {
    fail_damaged(*table + index, "a name in the dynamic section has no end");
  }
  return name;
}

std::optional<std::string> DynamicSection::soname() const {
  return last_of(strings_of({kDtSoname}));
}

std::vector<std::string> DynamicSection::strings_of(
    std::initializer_list<std::int64_t> tags) const {
  std::vector<std::string> strings;
  for (const ElfDynamicEntry& entry : entries_) {
    if (!includes(tags, entry.d_tag)) continue;
    const bool is_list = entry.d_tag == kDtRpath || entry.d_tag == kDtRunpath;
    if (is_list) strings.clear();  // The last one counts.
    strings.push_back(string_at(entry.d_val, is_list ? 64 * kKiB : limits::kNameBytes));
  }
  return strings;
}

Linkage read_linkage(const Elf& elf, const DynamicSection& dynamic) {
  Linkage linkage;
  linkage.machine = elf.header.e_machine;
  linkage.soname = dynamic.soname();
  linkage.needed = dynamic.strings_of({kDtNeeded, kDtFilter});
  linkage.auxiliary = dynamic.strings_of({kDtAuxiliary});
  linkage.runpath = last_of(dynamic.strings_of({kDtRunpath}));
  if (!linkage.runpath) linkage.rpath = last_of(dynamic.strings_of({kDtRpath}));

  const std::uint64_t flags = dynamic.value_of(kDtFlags1).value_or(0);
  linkage.skips_system_folders = (flags & kDf1Nodeflib) != 0;
  linkage.refuses_dlopen = (flags & kDf1Noopen) != 0;
  // A few libraries, such as libc, name an interpreter too, so that they can be run.
  const bool has_interpreter = find_with(elf.segments, &ElfSegment::p_type, kPtInterp) != nullptr;
  linkage.is_program = elf.header.e_type == kEtExec || (flags & kDf1Pie) != 0 ||
                       (has_interpreter && !linkage.soname);
  return linkage;
}

std::optional<Linkage> read_linkage(const std::string& path) {
  FileSource file(path);
  const std::string head = file.read_some({0, kEiNident});
  if (!starts_with(head, kElfMagic)) return std::nullopt;
  if (!is_elf64(head)) return Linkage();
  const Elf elf = read_elf(file);
  return read_linkage(elf, DynamicSection(file, elf));
}

std::vector<NeededVersion> read_needed_versions(Source& source, const DynamicSection& dynamic) {
  std::vector<NeededVersion> versions;
  std::size_t entries = 0;
  for (auto at = dynamic.offset_of(kDtVerneed); at;) {
    const auto need = source.read_value<Verneed>(*at, kVersionTable);
    entries += 1 + need.vn_cnt;
    if (entries > limits::kNeededLibraries) fail_damaged(*at, "too many versions are needed");
    const std::string library = dynamic.string_at(need.vn_file, limits::kNameBytes);
    std::uint64_t next = *at + need.vn_aux;
    for (int i = 0; i < need.vn_cnt; ++i) {
      const auto version = source.read_value<Vernaux>(next, kVersionTable);
      versions.push_back({library, dynamic.string_at(version.vna_name, limits::kNameBytes),
                          version.vna_other, (version.vna_flags & kVerFlgWeak) != 0});
      next += version.vna_next;
    }
    if (need.vn_next == 0) break;
    *at += need.vn_next;
  }
  return versions;
}

std::vector<std::string> read_defined_versions(Source& source, const DynamicSection& dynamic) {
  std::vector<std::string> names;
  for (auto at = dynamic.offset_of(kDtVerdef); at;) {
    if (names.size() > limits::kNeededLibraries) fail_damaged(*at, "too many versions are defined");
    const auto version = source.read_value<Verdef>(*at, kVersionTable);
    const auto name = source.read_value<std::uint32_t>(*at + version.vd_aux, kVersionTable);
    names.push_back(dynamic.string_at(name, limits::kNameBytes));
    if (version.vd_next == 0) break;
    *at += version.vd_next;
  }
  return names;
}

}  // namespace cuprobe
