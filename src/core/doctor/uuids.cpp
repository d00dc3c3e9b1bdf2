// Takes the UUIDs of GPUs out of a diagnosis.
#include "core/doctor/uuids.hpp"

#include <algorithm>
#include <string_view>

#include "core/base/text.hpp"

namespace cuprobe {

void hide_uuids_in(std::string& text) {
  constexpr std::string_view kHidden = "(hidden)";
  for (const std::string_view prefix : {"gpu-", "mig-"}) {
    for (auto at = lower(text).find(prefix); at != std::string::npos;
         at = lower(text).find(prefix, at)) {
      at += prefix.size();
      const std::size_t end =
          std::min(text.find_first_not_of("0123456789abcdefABCDEF-", at), text.size());
      const bool is_a_word = end < text.size() && is_letter(text[end]);
      if (end > at && !is_a_word) text.replace(at, end - at, kHidden);
    }
  }
}

void hide_uuids(Diagnosis& diagnosis) {
  for (Device& device : diagnosis.machine.devices) device.uuid.reset();
  for (Finding& finding : diagnosis.findings) {
    for (std::string* text : {&finding.cause, &finding.evidence, &finding.fix}) {
      hide_uuids_in(*text);
    }
  }
}

}  // namespace cuprobe
