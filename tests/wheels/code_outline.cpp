// Writes a binary's device code as lines of text, and reads it back.
#include "code_outline.hpp"

#include <cstddef>
#include <cstdint>
#include <istream>
#include <map>
#include <sstream>
#include <vector>

#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

#include "core/binary/summary.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

/// What follows an image's target: ",zstd,cuda=12,by=12.8". What it lacks is left out.
std::string traits_of(const Image& image) {
  return cat(
      ',', image.compression, image.target.suffix == Suffix::architecture_in_text ? ",in_text" : "",
      image.has_code ? "" : ",empty", image.ptx_version ? cat(",isa=", *image.ptx_version) : "",
      image.toolkit_major ? cat(",cuda=", *image.toolkit_major) : "",
      image.toolkit ? cat(",by=", *image.toolkit) : "",
      image.target.kind == ImageKind::ptx ? cat(",bytes=", image.expanded_bytes) : "");
}

/// "registered cubin,80+90a,zstd ptx,90,zstd". Neighbours that differ only in target share a word.
std::string words_for(const Container& unit) {
  std::string words = to_string(unit.role);
  const std::vector<Image>& images = unit.images;
  const auto joins_next = [&](std::size_t i) {
    return i + 1 < images.size() && images[i].target.kind == images[i + 1].target.kind &&
           traits_of(images[i]) == traits_of(images[i + 1]);
  };
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (i == 0 || !joins_next(i - 1)) words += cat(' ', images[i].target.kind, ',');
    words += cat(target_number(images[i].target), joins_next(i) ? "+" : traits_of(images[i]));
  }
  return words;
}

void add_images(const std::string& word, Container& unit) {
  const std::vector<std::string_view> fields = split(word, ',');
  for (std::string_view target : split(fields.at(1), '+')) {
    Image& image = unit.images.emplace_back();
    image.target = consume_target(target, named<ImageKind>(fields[0])).value();
    image.compression = named<Compression>(fields.at(2));
    image.expanded_bytes = 1;
    for (std::string_view field : fields) {
      if (field == "in_text") image.target.suffix = Suffix::architecture_in_text;
      if (field == "empty") image.has_code = false;
      if (consume(field, "isa=")) image.ptx_version = consume_version<PtxVersion>(field);
      if (consume(field, "cuda=")) image.toolkit_major = consume_number(field);
      if (consume(field, "by=")) image.toolkit = consume_version<CudaVersion>(field);
      if (consume(field, "bytes=")) image.expanded_bytes = std::stoull(std::string(field));
    }
  }
}

void add_units(std::istream& words, Binary& file) {
  std::size_t count = 0;
  std::string word;
  words >> count >> word;
  Container unit;
  unit.role = named<Role>(word);
  while (words >> word) add_images(word, unit);
  file.containers.insert(file.containers.end(), count, unit);
}

Container without_sizes(Container unit) {
  for (Image& image : unit.images) image.expanded_bytes = 0;
  return unit;
}

/// One unit stands for all, with their mean sizes, so that the cost of compiling them is kept.
std::string line_for(const std::vector<const Container*>& alike) {
  Container mean = *alike[0];
  for (std::size_t i = 0; i < mean.images.size(); ++i) {
    std::uint64_t bytes = 0;
    for (const Container* each : alike) bytes += each->images[i].expanded_bytes;
    mean.images[i].expanded_bytes = bytes / alike.size();
  }
  return cat("  units ", alike.size(), ' ', words_for(mean), '\n');
}

}  // namespace

std::string lines_for(const Binary& binary) {
  // The kinds keep the file's order, since a reason tells of the first unit that fails.
  std::vector<std::vector<const Container*>> kinds;
  std::map<std::string, std::size_t> places;
  for (const Container& unit : binary.containers) {
    const auto [place, is_new] = places.try_emplace(words_for(without_sizes(unit)), kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[place->second].push_back(&unit);
  }
  std::string lines = binary.soname ? cat("  soname ", *binary.soname, '\n') : "";
  if (!binary.needed.empty()) lines += cat("  needs ", join(binary.needed, " "), '\n');
  if (binary.unknown) lines += cat("  unknown ", *binary.unknown, '\n');
  for (const auto& alike : kinds) lines += line_for(alike);
  return lines;
}

void add_line(const std::string& key, const std::string& rest, Binary& file) {
  std::istringstream words(rest);
  if (key == "soname") file.soname = rest;
  if (key == "unknown") file.unknown = rest;
  if (key == "units") add_units(words, file);
  for (std::string name; key == "needs" && words >> name;) file.needed.push_back(name);
}

std::string kind_of_code(Binary binary) {
  for (Container& unit : binary.containers) unit = without_sizes(unit);
  return lines_for(binary);
}

}  // namespace cuprobe
