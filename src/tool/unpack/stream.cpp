// Buffers bytes that can be read only once, and holds their growth to the limits.
#include "tool/unpack/stream.hpp"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

#include <cuprobe/check.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/text.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

constexpr std::size_t kBlockBytes = 64 * kKiB;

// docs/reference/inputs.md lists these limits for users.
constexpr std::uint64_t kFreeBytes = std::uint64_t{2} << 30;
constexpr std::uint64_t kMaxRatio = 100;

}  // namespace

std::size_t Stream::pull(char* buffer, std::size_t size) {
  if (ended_ || size == 0) return 0;
  const Result<std::size_t> got = guarded("", [&] { return pull_(buffer, size); });
  if (!got) failure_ = got.error();
  ended_ = !got || *got == 0;
  if (ended_) return 0;
  pulled_ += *got;
  return *got;
}

std::size_t Stream::read(char* buffer, std::size_t size) {
  if (begin_ == end_) return pull(buffer, size);
  const std::size_t got = ahead().copy(buffer, size);
  skip(got);
  return got;
}

std::string_view Stream::peek(std::size_t size) {
  while (end_ - begin_ < size && !ended_) {
    const std::size_t have = end_ - begin_;
    if (begin_ > 0) std::memmove(buffer_.data(), ahead().data(), have);
    begin_ = 0;
    end_ = have;
    std::uint64_t room = have < kBlockBytes ? kBlockBytes : size;
    if (expected_bytes_ && *expected_bytes_ >= pulled_) {
      // One byte more than is expected, so that the same room does for finding the end.
      room = have + std::min<std::uint64_t>(*expected_bytes_ - pulled_, size + kBlockBytes) + 1;
    }
    room = std::min<std::uint64_t>(room, std::max(size, kBlockBytes));
    end_ += pull(buffer_.reserve(room, have) + have, room - have);
  }
  return ahead().substr(0, size);
}

std::string_view Stream::peek_some() {
  peek(1);
  return ahead();
}

void Stream::put_back(std::string_view bytes) {
  if (bytes.size() > begin_) {
    const std::string rest(ahead());
    begin_ = bytes.size();
    end_ = begin_ + rest.size();
    rest.copy(buffer_.reserve(end_) + begin_, rest.size());
  }
  begin_ -= bytes.size();
  bytes.copy(buffer_.data() + begin_, bytes.size());
}

bool Stream::skip_zeros() {
  for (std::string_view bytes = peek_some(); !bytes.empty(); bytes = peek_some()) {
    const std::size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size());
    skip(zeros);
    if (zeros < bytes.size()) return false;
  }
  return true;
}

void Stream::drain() {
  while (!peek_some().empty()) begin_ = end_;
}

void Stream::fail_here(std::string_view cause) const {
  if (failure_) fail(failure_->code, failure_->cause);
  const std::uint64_t position = offset_ + pulled_ - (end_ - begin_);
  fail(ErrorCode::damaged,
       cat("damaged before offset ", hex(position), " of its package: ", cause));
}

std::string read_up_to(std::uint64_t most, const StreamReader& read) {
  std::string text;
  std::string chunk(16 * kKiB, '\0');
  while (text.size() <= most) {
    const std::size_t got = read(chunk.data(), chunk.size());
    if (got == 0) break;
    text.append(chunk, 0, got);
  }
  return text;
}

StreamReader open_stream(const std::string& path) {
  if (const auto status = file_status(path); status && status->type == FileType::device) {
    fail(ErrorCode::unreadable, "it is a device, not a file");
  }
  const std::shared_ptr<std::FILE> file = path == "-" ? standard_input() : open_for_reading(path);
  if (!file) fail(ErrorCode::unreadable, system_message(errno));
  return [file](char* buffer, std::size_t size) {
    const std::size_t got = std::fread(buffer, 1, size, file.get());
    if (std::ferror(file.get()) != 0) fail(ErrorCode::unreadable, system_message(errno));
    return got;
  };
}

Stream stream_of(Source& source, Range range) {
  const auto pull = [&source, range](char* buffer, std::size_t size) mutable {
    const std::size_t got =
        source.read(range.offset, buffer, std::min<std::uint64_t>(size, range.size));
    range = {range.offset + got, range.size - got};
    return got;
  };
  return Stream(pull, range.size, range.offset);
}

void Expansion::enter(std::size_t depth) {
  if (depth >= kMaxDepth) is_too_deep_ = true;
  fail_if_refused();
}

void Expansion::expect(std::uint64_t bytes) {
  if (knows_size_) check(bytes);
}

void Expansion::check(std::uint64_t bytes) {
  if (bytes > kFreeBytes + kMaxRatio * input_bytes_) is_too_large_ = true;
  fail_if_refused();
}

std::optional<std::string> Expansion::refusal() const {
  if (is_too_deep_) return cat("packages nest deeper than the limit of ", kMaxDepth, " levels");
  if (!is_too_large_) return std::nullopt;
  return cat("it expands past the limit of ", format_bytes(kFreeBytes), " plus ", kMaxRatio,
             " times its own size");
}

void Expansion::fail_if_refused() const {
  if (const auto cause = refusal()) fail(ErrorCode::over_limit, *cause);
}

}  // namespace cuprobe
