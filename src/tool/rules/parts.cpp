// Tells a package's core from its optional modules, its alternatives and its data.
#include "tool/rules/parts.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include <cuprobe/summary.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "core/compat/remedy.hpp"
#include "core/compat/units.hpp"
#include "core/nvidia/libraries.hpp"
#include "tool/base/names.hpp"

namespace cuprobe {
namespace {

using Containers = std::vector<const Container*>;
using Majors = std::vector<int>;

/// A stale object gives a file a second set of targets by accident, but hardly a third.
constexpr std::size_t kSetsThatShowIntent = 3;
/// Up to this width, a file may as well be a module for one or two GPUs as the main code.
constexpr std::size_t kNarrow = 2;

/// What comes before the number in the name of an alternative: libops_cuda126.so, sm90/ops.so.
constexpr std::string_view kAlternativeTags[] = {"cu", "sm", "cc", "compute", "torch"};

bool is_data(const Binary& binary) {
  constexpr Format kHostFormats[] = {Format::elf, Format::object, Format::archive,
                                     Format::thin_archive, Format::windows};
  if (binary.unknown) return false;
  return !includes(kHostFormats, binary.format) ||
         std::all_of(binary.containers.begin(), binary.containers.end(), is_embedded);
}

/// The containers that the CUDA runtime loads. The others are copies, or the program's own affair.
Containers registered_in(const Binary& binary) {
  Containers registered;
  for (const Container& container : binary.containers) {
    const bool has_code = any(container.images, [](const Image& image) { return image.has_code; });
    const bool is_own = container.role == Role::registered || container.role == Role::relocatable;
    if (has_code && is_own) registered.push_back(&container);
  }
  return registered;
}

bool is_specialised_one(const Container* container) { return is_specialised(*container); }

std::set<std::vector<Target>> target_sets_of(const Binary& binary) {
  std::set<std::vector<Target>> sets;
  for (const Container* container : registered_in(binary)) sets.insert(target_set(*container));
  return sets;
}

bool shows_intent(const PackagePart& part) {
  return target_sets_of(*part.binary).size() >= kSetsThatShowIntent ||
         any(registered_in(*part.binary), is_specialised_one);
}

/// One of the package's own binaries.
struct OwnFile {
  PackagePart* part;
  Containers usual;  ///< Those that got the build's usual targets.
  Majors majors;     ///< Of those.
};

OwnFile measure(PackagePart& part, const std::set<std::string>& linked) {
  const Binary& binary = *part.binary;
  const std::string name = lower(part.file->location.name());
  part.is_linked = linked.count(name) + linked.count(lower(binary.soname.value_or(name))) > 0;
  OwnFile file{&part, {}, {}};
  Containers plain = registered_in(binary);
  if (plain.empty()) {
    for (const TargetSize& size : summarize(binary).sizes) {
      insert_sorted(file.majors, size.target.capability.major);
    }
    return file;
  }
  remove_where(plain, is_specialised_one);
  if (plain.empty()) return file;
  // Static code of NVIDIA's is often wider than the package's own.
  file.usual = usual_build(plain, Widths::at_least_half);
  file.majors = majors_of(*file.usual[0]);
  return file;
}

/// The package picks among them, so between them they have every architecture that one has.
void measure_alternatives_together(std::vector<OwnFile>& files) {
  std::map<std::optional<std::size_t>, Majors> together;
  for (const OwnFile& file : files) {
    for (const int major : file.majors) insert_sorted(together[file.part->alternatives], major);
  }
  for (OwnFile& file : files) {
    if (file.part->alternatives) file.majors = together[file.part->alternatives];
  }
}

/// The architectures that the package was built for. They are those of its largest file where that
/// is linked, since a side library may reach further back. Otherwise they are the widest file's.
Majors main_majors(const std::vector<OwnFile>& files) {
  const auto has_fewer_units = [](const OwnFile& a, const OwnFile& b) {
    return count_units(*a.part->binary) < count_units(*b.part->binary);
  };
  const auto is_narrower = [](const OwnFile& a, const OwnFile& b) {
    return a.majors.size() < b.majors.size();
  };
  const OwnFile& largest = *std::max_element(files.begin(), files.end(), has_fewer_units);
  if (largest.part->is_linked && !largest.majors.empty()) return largest.majors;
  return std::max_element(files.begin(), files.end(), is_narrower)->majors;
}

/// A module that needs newer hardware lacks just the oldest architectures. A stale one lacks new
/// ones.
bool only_starts_later(const Majors& own, const Majors& main) {
  return !own.empty() && own.size() < main.size() &&
         std::equal(own.rbegin(), own.rend(), main.rbegin());
}

/// Linkage is evidence and width is a guess, so a file that is linked is core however narrow it is.
void find_modules(const std::vector<OwnFile>& files) {
  if (files.empty()) return;
  const bool by_gpu = any(files, [](const OwnFile& file) { return shows_intent(*file.part); });
  const Majors main = main_majors(files);
  for (const OwnFile& file : files) {
    PackagePart& part = *file.part;
    if (by_gpu && !file.usual.empty()) {
      const std::vector<Container>& containers = part.binary->containers;
      part.usual.resize(containers.size());
      for (const Container* container : file.usual) {
        part.usual[container - containers.data()] = true;
      }
    }
    if (part.is_linked) continue;
    const bool is_narrow = 2 * file.majors.size() <= main.size();
    // A file that has the newest architecture is not stale, whatever else it lacks.
    const bool skips_some =
        !is_narrow && file.majors.size() < main.size() && file.majors.back() >= main.back();
    if (by_gpu && main.size() <= kNarrow) {
      part.kind = PackagePart::Kind::candidate;
    } else if ((by_gpu && (is_narrow || skips_some)) || only_starts_later(file.majors, main)) {
      part.kind = PackagePart::Kind::module;
    }
  }
}

bool has_several_toolkits(const Binary& binary) { return summarize(binary).toolkits.size() > 1; }

/// Static libraries may outweigh a file's own code, and reach further back. A sibling with one set
/// of targets shows which code is the package's own.
void find_own_targets(const std::vector<OwnFile>& files) {
  std::set<std::vector<Target>> only_sets;
  for (const OwnFile& file : files) {
    const std::set<std::vector<Target>> sets = target_sets_of(*file.part->binary);
    if (sets.size() == 1 && file.majors.size() > kNarrow) only_sets.insert(*sets.begin());
  }
  if (only_sets.size() != 1) return;
  for (const OwnFile& file : files) {
    if (has_several_toolkits(*file.part->binary)) file.part->own_targets = *only_sets.begin();
  }
}

/// Nothing loads these. They are there for those who link them into code of their own, as NVSHMEM's
/// shared library of nothing but LTO IR is.
bool is_input_for_linker(const Binary& binary) {
  constexpr Format kFormats[] = {Format::object, Format::archive, Format::thin_archive};
  const auto has_loadable_image = [](const Container& container) {
    return any(container.images,
               [](const Image& image) { return image.target.kind != ImageKind::lto; });
  };
  return includes(kFormats, binary.format) ||
         (!binary.unknown && !any(binary.containers, has_loadable_image));
}

/// A package whose only code is fatbinary files has nothing to fall back on.
void require_a_fatbin(std::vector<PackagePart>& parts) {
  if (any(parts, [](const PackagePart& part) { return part.kind != PackagePart::Kind::data; })) {
    return;
  }
  for (PackagePart& part : parts) {
    const Binary& binary = *part.binary;
    const auto is_wide = [](const Container& each) { return majors_of(each).size() > kNarrow; };
    if (binary.format == Format::fatbin && any(binary.containers, is_wide) &&
        !lies_in_tests(part.file->path_in_package)) {
      part.kind = PackagePart::Kind::candidate;
    }
  }
}

bool ends_with_tag(std::string_view text) {
  std::string word;
  text = text.substr(0, text.find_last_not_of("_-") + 1);
  if (ends_with(text, "_v")) text.remove_suffix(2);
  for (; !text.empty() && is_letter(text.back()); text.remove_suffix(1)) {
    word.insert(word.begin(), text.back());
  }
  return includes(kAlternativeTags, word) || ends_with(word, "cuda");
}

/// For a text that starts with a number of `length` characters: its length with a target's suffix,
/// or 0 where it is no version or target, as in "2d", "16bit" and "1".
std::size_t length_as_version(std::string_view text, std::size_t length) {
  const auto has_letter_at = [&](std::size_t at) {
    return at < text.size() && is_letter(text[at]);
  };
  if (length < 2) return 0;
  if (!has_letter_at(length)) return length;
  return contains("af", text.substr(length, 1)) && !has_letter_at(length + 1) ? length + 1 : 0;
}

/// A path with its versions and targets blanked: "lib/gemm4_cuda#.so".
struct Pattern {
  std::string text;
  std::string variant;  ///< What tells it from its alternatives.
};

/// A number is a version or a target where a tag marks it, where it follows ".so.", and where it
/// starts with the major version of the toolkit that built the file.
Pattern pattern_of(const PackagePart& part) {
  const std::string toolkit = cat(newest_toolkit(*part.binary).value_or(CudaVersion{}).major);
  const std::string lowered = lower(part.file->path_in_package);
  Pattern pattern{"", toolkit};
  for (std::string_view rest = lowered; !rest.empty();) {
    // "12.6" is one number, and so is the "90a" of a target.
    const std::string_view run = rest.substr(0, rest.find_first_not_of("0123456789._"));
    const std::size_t digits = is_digit(rest[0]) ? run.find_last_not_of("._") + 1 : 0;
    const std::size_t version = length_as_version(rest, digits);
    const bool is_tagged = version > 0 && ends_with_tag(pattern.text);
    const auto length = std::max<std::size_t>({version, digits, 1});
    if (is_tagged) pattern.variant += cat(' ', rest.substr(0, length));
    const bool is_blanked = is_tagged || (version > 0 && starts_with(rest, toolkit)) ||
                            (digits > 0 && ends_with(pattern.text, ".so."));
    pattern.text += is_blanked ? "#" : rest.substr(0, length);
    rest.remove_prefix(length);
  }
  return pattern;
}

/// Alternatives differ in a version or a target, and in nothing else.
void find_alternatives(std::vector<PackagePart>& parts) {
  std::map<std::string, std::pair<std::vector<PackagePart*>, std::set<std::string>>> alike;
  for (PackagePart& part : parts) {
    if (part.kind == PackagePart::Kind::data || part.kind == PackagePart::Kind::extra) continue;
    const Pattern pattern = pattern_of(part);
    auto& [members, variants] = alike[pattern.text];
    members.push_back(&part);
    variants.insert(pattern.variant);
  }
  std::size_t groups = 0;
  for (const auto& [text, group] : alike) {
    if (group.second.size() < 2) continue;
    for (PackagePart* part : group.first) part->alternatives = groups;
    ++groups;
  }
}

}  // namespace

bool has_compiled_code(const Binary& binary) {
  return has_device_code(binary) &&
         find_with(binary.containers, &Container::role, Role::text) == nullptr;
}

std::size_t count_units(const Binary& binary) { return registered_in(binary).size(); }

std::vector<PackagePart> parts_of(const std::vector<const SurveyedCode*>& files,
                                  const std::set<std::string>& linked, bool has_users) {
  std::vector<PackagePart> parts(files.size());
  std::vector<OwnFile> own;
  std::vector<PackagePart*> optional;
  bool has_essential = false;
  const bool has_loaded_file = any(files, [](const SurveyedCode* file) {
    return !is_data(file->binary) && !is_input_for_linker(file->binary);
  });
  for (std::size_t i = 0; i < files.size(); ++i) {
    PackagePart& part = parts[i];
    part.file = files[i];
    part.binary = &files[i]->binary;
    // NVIDIA's libraries come from other builds, and say nothing of how this package was made.
    const NvidiaLibrary* nvidias = kernel_library(*part.binary);
    if (is_data(*part.binary)) {
      part.kind = PackagePart::Kind::data;
    } else if (is_input_for_linker(*part.binary) && (has_users || has_loaded_file)) {
      part.kind = PackagePart::Kind::extra;
    } else if (nvidias == nullptr) {
      own.push_back(measure(part, linked));
    } else if (nvidias->use == LibraryUse::tool) {
      part.kind = PackagePart::Kind::extra;
    } else if (nvidias->use == LibraryUse::optional) {
      optional.push_back(&part);
    } else {
      has_essential = true;
    }
  }
  if (has_users || has_essential || !own.empty()) {
    for (PackagePart* part : optional) part->kind = PackagePart::Kind::extra;
  }
  require_a_fatbin(parts);
  find_alternatives(parts);
  measure_alternatives_together(own);
  find_modules(own);
  find_own_targets(own);
  return parts;
}

}  // namespace cuprobe
