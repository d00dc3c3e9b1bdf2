// Reads Windows executables, DLLs and objects. They have the CUDA sections of ELF, under names of
// eight characters.
#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/container.hpp"
#include "core/binary/read.hpp"
#include "core/binary/search.hpp"
#include "core/binary/window.hpp"
#include "core/binary/wrappers.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kCoffContainerSection = ".nv_fatb";
constexpr std::string_view kCoffRelocatableSection = "__nv_rel";
constexpr std::string_view kCoffWrapperSection = ".nvFatBi";

/// Everything that is read after the search, for a source that cannot go back.
void keep_the_tables(Source& source, const Coff& coff, bool is_object) {
  keep_around(source, kWrapperMarker);
  if (coff.symbols.offset == 0) return;
  source.keep({coff.symbols.end(), 10 * kMiB});  // Seven digits give a long name's offset.
  if (!is_object) return;
  source.keep({coff.symbols.offset, std::min(coff.symbols.size, 16 * kMiB)});
  // MSVC puts a section's relocations right after it, and GNU tools put them before the symbols.
  keep_before(source, {coff.symbols.offset, 0}, 4 * kMiB);
}

SearchPlan plan_search(const Coff& coff, const ReadContext& context) {
  SearchPlan plan{{}, {}, context.threads};
  for (const CoffSection& section : coff.sections) {
    if (section.name == kCoffContainerSection || section.name == kCoffRelocatableSection) {
      plan.cuda_sections.push_back(section.bytes);
    }
    const bool is_code = section.executable && starts_with(section.name, ".text");
    const bool is_table = section.name == ".pdata" || section.name == ".reloc";
    if ((is_code || is_table) && is_worth_leaving_out(section.bytes, context.options)) {
      plan.left_out.push_back(section.bytes);
    }
  }
  return plan;
}

/// An object can have several such sections.
std::vector<const CoffSection*> wrapper_sections(const Coff& coff) {
  std::vector<const CoffSection*> sections;
  std::uint64_t taken = 0;
  for (const CoffSection& section : coff.sections) {
    if (section.name != kCoffWrapperSection || section.bytes.size == 0) continue;
    if (section.bytes.offset < taken) fail_damaged(section.bytes.offset, "two sections overlap");
    taken = section.bytes.end();
    sections.push_back(&section);
  }
  return sections;
}

void resolve_in_object(Source& source, const Coff& coff, std::vector<Wrapper>& wrappers) {
  for (const CoffSection* section : wrapper_sections(coff)) {
    // Each relocation fills in a pointer, which bounds the work by the size of the file.
    if (section->relocations.size > 2 * section->bytes.size) {
      fail_damaged(section->relocations.offset, "a section has more relocations than pointers");
    }
    for (const CoffPointer& pointer : read_pointers(source, coff, *section)) {
      Wrapper* wrapper = with_pointer_at(wrappers, pointer.offset);
      if (wrapper != nullptr) wrapper->container = pointer.target + wrapper->pointer;
    }
  }
}

void resolve_in_program(const Coff& coff, std::uint64_t base, std::vector<Wrapper>& wrappers) {
  // A linker keeps the sections in the order of their addresses.
  for (Wrapper& wrapper : wrappers) {
    const std::uint64_t mask = coff.has_32_bit_pointers ? UINT32_MAX : UINT64_MAX;
    const std::uint64_t address = (wrapper.pointer - base) & mask;
    const auto starts_before = [&](const CoffSection& s) { return s.address <= address; };
    auto section = std::partition_point(coff.sections.begin(), coff.sections.end(), starts_before);
    if (section == coff.sections.begin()) continue;
    --section;
    const std::uint64_t within = address - section->address;
    if (within < section->bytes.size) wrapper.container = section->bytes.offset + within;
  }
}

}  // namespace

void read_windows(Source& source, const ReadContext& context, Binary& binary) {
  const bool is_object = binary.format == Format::object;
  Coff coff = read_coff(source);
  keep_the_tables(source, coff, is_object);
  FoundCode found(source, depth_for(context.options), plan_search(coff, context));
  const std::uint64_t size = source.size();
  if (!context.loaded_at) read_long_names(source, coff);

  for (const CoffSection& section : coff.sections) {
    if (section.bytes.size != 0 && !section.bytes.fits(size)) {
      fail_damaged(section.bytes.offset, "a section is cut short");
    }
    if (section.name == kCoffContainerSection) found.claim(section.bytes, Role::registered);
    if (section.name == kCoffRelocatableSection) found.claim(section.bytes, Role::relocatable);
  }
  if (const Failure* damage = found.damage()) fail(damage->code, damage->cause);

  std::vector<Wrapper> wrappers;
  for (const CoffSection* section : wrapper_sections(coff)) {
    find_wrappers(source, section->bytes, wrappers);
  }
  if (!is_object) {
    // In memory, the loader has relocated the pointers.
    resolve_in_program(coff, context.loaded_at.value_or(coff.image_base), wrappers);
  } else if (roles_depend_on(wrappers, found)) {
    resolve_in_object(source, coff, wrappers);
  }
  settle_roles(wrappers, found, binary);
}

}  // namespace cuprobe
