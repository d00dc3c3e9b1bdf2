// Says why a package was not opened, and how its user can unpack it.
#include "tool/inventory/closed_package.hpp"

#include <string>

#include <cuprobe/binary.hpp>

#include "core/base/text.hpp"
#include "core/binary/packing.hpp"
#include "tool/base/names.hpp"
#include "tool/inventory/archive.hpp"
#include "tool/unpack/formats.hpp"

namespace cuprobe {
namespace {

std::string command_for(const PackedFormat& format, const Place& place) {
  // A member is named as it would be once its own package is unpacked.
  std::string file(place.location.path());
  if (file == "-") return join(split(format.command, '%'), "FILE");
  if (place.is_expanded && !ends_with(lower(file), ".rpm")) file = name_once_expanded(file);
  // A leading "./" keeps a program from taking the name for an option.
  if (!starts_with(file, "/") && !starts_with(file, "./")) file = "./" + file;
  return join(split(format.command, '%'), shell_word(file));
}

}  // namespace

FileContents leave_closed(const PackedFormat& format, const Place& place,
                          std::string_view obstacle) {
  FileContents contents;
  contents.purpose = format.purpose;
  Binary& binary = contents.inventory.code.emplace_back().binary;
  binary.format = format_of(format.packing);
  const std::string why = obstacle.empty() ? "" : cat(", since ", obstacle);
  binary.unknown = cat(format.packing, ", which has to be unpacked first", why, ": `",
                       command_for(format, place), '`');
  return contents;
}

}  // namespace cuprobe
