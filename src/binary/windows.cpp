// Windows executables and DLLs. They have the same sections, with names cut to eight characters.
#include <array>

#include "binary/formats.hpp"
#include "binary/wrappers.hpp"
#include "support/lists.hpp"

namespace cuprobe {
namespace {

struct FileHeader {
  std::array<char, 4> signature;
  std::uint16_t machine, section_count;
  std::uint32_t time_stamp, symbol_table, symbol_count;
  std::uint16_t optional_header_size, characteristics;
};

struct SectionHeader {
  std::array<char, 8> name;
  std::uint32_t virtual_size, address, stored_size, offset;
  std::array<std::uint32_t, 4> unused;

  bool is(std::string_view text) const {
    return text == std::string_view(name.data(), name.size());
  }
  Range range() const { return {offset, std::min(virtual_size, stored_size)}; }
};

}  // namespace

void read_windows(Source& source, const ReadContext& context, Binary& binary) {
  constexpr std::uint64_t kHeaderPointerAt = 0x3C;
  constexpr std::uint64_t kImageBaseAt = 24;
  const std::uint64_t start = source.read_value<std::uint32_t>(kHeaderPointerAt, "the DOS header");
  const auto header = source.read_value<FileHeader>(start, "the PE header");
  const std::uint64_t optional_header = start + sizeof header;
  const auto sections = source.read_array<SectionHeader>(
      {optional_header + header.optional_header_size, header.section_count * sizeof(SectionHeader)},
      "the section table");
  const auto* wrapper_section =
      find_first(sections, [](const auto& s) { return s.is(".nvFatBi"); });
  std::uint64_t image_base = 0;
  if (wrapper_section != nullptr) {
    image_base = source.read_value<std::uint64_t>(optional_header + kImageBaseAt, "the PE header");
    source.keep(wrapper_section->range());
  }

  Finds finds(source, depth_for(context.options));
  for (const SectionHeader& section : sections) {
    if (section.range().size != 0 && !section.range().fits(source.size())) {
      fail_damaged(section.offset, "a section is cut short");
    }
    if (section.is(".nv_fatb")) finds.claim(section.range(), Role::registered);
    if (section.is("__nv_rel")) finds.claim(section.range(), Role::relocatable);
  }
  if (const auto& damage = finds.damage()) fail(damage->code, damage->cause);

  std::vector<Wrapper> wrappers;
  if (wrapper_section != nullptr) find_wrappers(source, wrapper_section->range(), wrappers);
  for (Wrapper& wrapper : wrappers) {
    const std::uint64_t address = wrapper.pointer - image_base;
    const auto holds = [&](const auto& s) {
      return Range{s.address, s.stored_size}.holds(address);
    };
    if (!wrapper.is_link) continue;
    if (const auto* section = find_first(sections, holds)) {
      wrapper.container = address - section->address + section->offset;
    }
  }
  settle_roles(wrappers, finds, binary);
}

}  // namespace cuprobe
