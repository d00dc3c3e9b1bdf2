// nlohmann_json under a name of our own, so that a static link cannot merge it with the host's
// copy.
#pragma once

#define nlohmann cuprobe_nlohmann  // NOLINT(readability-identifier-naming)
#include <nlohmann/json.hpp>

namespace cuprobe {

using Json = nlohmann::ordered_json;

}  // namespace cuprobe
