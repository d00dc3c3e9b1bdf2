// Built in place of unpacker.cpp where the `archives` option is off.
#include <memory>
#include <optional>
#include <string>

#include "core/base/source.hpp"
#include "core/binary/packing.hpp"
#include "tool/unpack/stream.hpp"
#include "tool/unpack/unpacker.hpp"

namespace cuprobe {

std::optional<std::string> why_not_unpacked(Packing /*packing*/) {
  return "this cuprobe was built without libarchive";
}

std::unique_ptr<Unpacker> open_unpacker(Stream& /*packed*/, Source* /*whole*/,
                                        Packing /*packing*/) {
  return nullptr;
}

}  // namespace cuprobe
