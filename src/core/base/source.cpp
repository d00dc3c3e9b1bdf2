// Reads ranges and names from a Source, without trusting the sizes that a file claims.
#include "core/base/source.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <cuprobe/result.hpp>
#include <cuprobe/text.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace cuprobe {

void check_library_count(std::size_t count) {
  if (count < limits::kNeededLibraries) return;
  fail(ErrorCode::over_limit, cat("needs over ", limits::kNeededLibraries, " libraries"));
}

namespace {

class Slice final : public Source {
 public:
  Slice(Source& whole, Range range) : whole_(whole), range_(range) {}

  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    if (offset >= range_.size) return 0;
    return whole_.read(range_.offset + offset, out,
                       std::min<std::uint64_t>(size, range_.size - offset));
  }
  std::uint64_t size() override { return range_.size; }

 private:
  Source& whole_;
  Range range_;
};

}  // namespace

std::string_view name_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = clip(table, {offset, limits::kNameBytes});
  return rest.substr(0, rest.find('\0'));
}

std::unique_ptr<Source> Source::slice(Range range) { return std::make_unique<Slice>(*this, range); }

std::string Source::read_some(Range range) {
  // Grows with what arrives, so a size that the file only claims allocates nothing.
  std::string bytes;
  while (bytes.size() < range.size && range.fits(UINT64_MAX)) {
    const std::size_t have = bytes.size();
    const std::size_t step = std::min(range.size - have, std::max<std::uint64_t>(have, 64 * kKiB));
    bytes.resize(have + step);
    bytes.resize(have + read(range.offset + have, &bytes[have], step));
    if (bytes.size() < have + step) break;
  }
  return bytes;
}

std::string Source::read_all(Range range, const char* what) {
  if (range.size > limits::kTableBytes && range.fits(size())) {
    fail(ErrorCode::over_limit, cat(what, " at offset ", hex(range.offset),
                                    " is over the limit of ", format_bytes(limits::kTableBytes)));
  }
  std::string bytes = range.size > limits::kTableBytes ? std::string() : read_some(range);
  if (bytes.size() < range.size) fail_damaged(range.offset, cat(what, " is cut short"));
  return bytes;
}

std::string Source::read_name(std::uint64_t offset, std::size_t longest) {
  // In short steps, since a stream may have dropped what follows the name.
  constexpr std::size_t kStep = 128;
  std::string name;
  while (name.size() < longest) {
    const std::string bytes = read_some({offset + name.size(), kStep});
    const std::string_view part = name_at(bytes, 0);
    name += part.substr(0, longest - name.size());
    if (part.size() < kStep) break;
  }
  return name;
}

}  // namespace cuprobe
