// Cuts modules out of a file's constants. A module starts at `.version`, and ends with the text or
// at the next one, since Rust puts no zero between two strings.
#include "tool/inventory/ptx_strings.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <cuprobe/target.hpp>

#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/binary/ptx.hpp"
#include "core/binary/summary.hpp"
#include "core/nvidia/libraries.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kVersionDirective = ".version ";
/// The start of a larger module stands for all of it.
constexpr std::size_t kMaxTextBytes = 8 * kMiB;

/// A comment may hold a path in UTF-8, so only control characters end the text.
bool is_control(char byte) {
  return static_cast<unsigned char>(byte) < ' ' && (byte < '\t' || byte > '\r');
}

std::optional<Container> module_in(std::string_view text, std::uint64_t offset) {
  if (!starts_as_ptx(text).value_or(false)) return std::nullopt;
  const PtxModule module = read_ptx(text);
  const std::optional<Target>& target = module.contents.ptx_target;
  if (!module.version || !target || target->capability.major == 0 || !module.contents.has_code) {
    return std::nullopt;
  }
  Container container;
  container.role = Role::text;
  container.offset = offset;
  container.size_bytes = text.size();
  Image& image = container.images.emplace_back();
  image.target = *target;
  image.ptx_version = module.version;
  image.stored_bytes = image.expanded_bytes = text.size();
  image.kernels = module.contents.kernels;
  return container;
}

}  // namespace

void PtxStringSearch::add(std::uint64_t offset, std::string_view bytes) {
  const auto skip = [&](std::size_t count) {
    bytes.remove_prefix(count);
    offset += count;
  };
  if (text_.empty()) {
    const std::string seam = recent_ + std::string(bytes.substr(0, kVersionDirective.size() - 1));
    if (const std::size_t at = seam.find(kVersionDirective); at < recent_.size()) {
      text_ = recent_.substr(at);
      text_offset_ = offset - text_.size();
    }
  }
  recent_ += bytes.substr(bytes.size() - std::min(bytes.size(), kVersionDirective.size()));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), kVersionDirective.size() - 1));
  while (!bytes.empty()) {
    if (text_.empty()) {
      const std::size_t at = find_marker(bytes, kVersionDirective);
      if (at == std::string_view::npos) return;
      skip(at);
      text_offset_ = offset;
    }
    const std::string_view room = bytes.substr(0, kMaxTextBytes - text_.size());
    const auto length =
        static_cast<std::size_t>(std::find_if(room.begin(), room.end(), is_control) - room.begin());
    text_ += room.substr(0, length);
    skip(length);
    if (!bytes.empty()) end_text();
  }
}

void PtxStringSearch::end_text() {
  const std::string_view text = text_;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t next = std::min(text.find(kVersionDirective, at + 1), text.size());
    auto module = module_in(text.substr(at, next - at), text_offset_ + at);
    if (module && modules_.size() < limits::kContainers) modules_.push_back(std::move(*module));
    at = next;
  }
  text_.clear();
}

std::vector<Container> PtxStringSearch::finish() {
  end_text();
  return std::move(modules_);
}

bool may_keep_ptx_strings(const Binary& binary, std::string_view path) {
  return (binary.format == Format::elf || binary.format == Format::windows) &&
         !has_device_code(binary) && find_nvidia_library(file_name(path)) == nullptr;
}

}  // namespace cuprobe
