#include "arch/spelling.hpp"

#include "support/names.hpp"
#include "support/strings.hpp"

namespace cuprobe {

std::string target_number(const Target& target) {
  return cat(target.capability.major, target.capability.minor,
             name_of(target.suffix, "", "f", "a", "a"));
}

std::optional<Target> consume_target(std::string_view& text, ImageKind kind) {
  const auto number = consume_number(text);
  if (!number) return std::nullopt;
  Target target{kind, capability_from_number(*number), Suffix::none};
  if (consume(text, "a")) {
    target.suffix = Suffix::architecture;
  } else if (consume(text, "f")) {
    target.suffix = Suffix::family;
  }
  return target;
}

std::string to_string(const Target& target) {
  return name_of(target.kind, "sm_", "compute_", "lto_", "relocatable_", "unknown_", "tile_") +
         target_number(target);
}

const char* to_string(ImageKind kind) {
  return name_of(kind, "cubin", "ptx", "lto", "relocatable_ptx", "unknown", "tile");
}

std::string sm_name(Capability capability) {
  return to_string(Target{ImageKind::cubin, capability, Suffix::none});
}

}  // namespace cuprobe
