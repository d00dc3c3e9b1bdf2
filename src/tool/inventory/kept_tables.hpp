// Keeps the parts of a stream that read_linker_tables() will ask for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"

namespace cuprobe {

/// The parts of a stream in which the dynamic linker's tables can lie. Which they are shows only in
/// the dynamic section, which comes after most of them.
class KeptTables final : public Source {
 public:
  void add(std::string_view bytes) {
    const std::uint64_t start = size_;
    size_ += bytes.size();
    if (start < kHeaderBytes) {
      parts_[0].bytes += bytes.substr(0, kHeaderBytes - start);
      if (size_ >= kHeaderBytes) failure_of([&] { plan(); });
    }
    for (Part& part : parts_) {
      const std::uint64_t next = part.range.offset + part.bytes.size();
      if (next < start || next >= size_ || part.bytes.size() >= part.range.size) continue;
      part.bytes += clip(bytes, {next - start, part.range.size - part.bytes.size()});
    }
  }

  /// What was not kept reads as the end of the file.
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    std::string_view best;
    for (const Part& part : parts_) {
      if (offset < part.range.offset) continue;
      const std::string_view held = clip(part.bytes, {offset - part.range.offset, size});
      if (held.size() > best.size()) best = held;
    }
    return best.copy(out, size);
  }
  std::uint64_t size() override { return size_; }

 private:
  static constexpr std::uint64_t kHeaderBytes = 256 * kKiB;
  /// Enough for PyTorch. Past these, a file's symbols go unchecked.
  static constexpr std::uint64_t kFrontBytes = 8 * kMiB;
  static constexpr std::uint64_t kMovedBytes = 12 * kMiB;

  struct Part {
    Range range;
    std::string bytes;
  };

  void keep_part(Range range) {
    Part part{range, std::string(clip(parts_[0].bytes, range))};
    part.bytes.reserve(range.size);
    parts_.push_back(std::move(part));
  }

  /// A linker puts the tables first. patchelf moves some to new segments after the data.
  void plan() {
    if (is_pe(parts_[0].bytes)) {
      for (const Range table : linking_tables(read_coff(*this))) keep_part(table);
    }
    if (!is_elf64(parts_[0].bytes)) return;
    std::vector<Range> loads;
    std::optional<Range> dynamic;
    std::optional<std::size_t> data;
    for (const ElfSegment& segment : read_elf(*this).segments) {
      if (segment.p_type == kPtDynamic) {
        dynamic = Range{segment.p_offset, std::min(segment.p_filesz, kHeaderBytes)};
      }
      if (segment.p_type != kPtLoad) continue;
      if (!data && (segment.p_flags & kPfW) != 0) data = loads.size();
      loads.push_back(range_of(segment));
    }
    if (!dynamic || loads.empty()) return;
    keep_part(*dynamic);
    keep_part({loads[0].offset, std::min(loads[0].size, kFrontBytes)});
    std::uint64_t room = kMovedBytes;
    for (std::size_t i = loads.size() - 1; i > data.value_or(0); --i) {
      if (loads[i].size > room) continue;
      room -= loads[i].size;
      keep_part(loads[i]);
    }
  }

  std::vector<Part> parts_{{{0, kHeaderBytes}, {}}};
  std::uint64_t size_ = 0;
};

}  // namespace cuprobe
