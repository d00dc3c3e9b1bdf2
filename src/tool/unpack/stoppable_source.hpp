// Lets one thread end the reading that others do.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/source.hpp"

namespace cuprobe {

inline void fail_if_stopped(const std::atomic<bool>& stop) {
  if (stop) fail(ErrorCode::unavailable, "the caller stopped the work");
}

/// Fails once `stop` is set, which ends whatever is reading it.
class StoppableSource final : public Source {
 public:
  StoppableSource(Source& source, const std::atomic<bool>& stop) : source_(source), stop_(stop) {}
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    fail_if_stopped(stop_);
    return source_.read(offset, out, size);
  }
  std::uint64_t size() override { return source_.size(); }

 private:
  Source& source_;
  const std::atomic<bool>& stop_;
};

}  // namespace cuprobe
