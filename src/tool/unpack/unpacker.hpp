// One level of packing, undone by libarchive.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "core/base/source.hpp"
#include "core/binary/packing.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {

/// Why this packing cannot be undone; empty where it can. The first call loads libarchive.
std::optional<std::string> why_not_unpacked(Packing packing);

/// An archive, or a compressed stream, which has at most one member. Damage is thrown.
class Unpacker {
 public:
  Unpacker() = default;
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  virtual ~Unpacker() = default;

  /// Empty at the end.
  virtual std::optional<Member> next() = 0;
  /// The data of the member that next() gave.
  virtual std::size_t read(char* buffer, std::size_t size) = 0;
  /// After a tar's last member: whether its end marker was there.
  virtual bool met_end_marker() = 0;
  /// After the last member: returns what was read beyond it to the packed stream.
  virtual void put_back_rest() = 0;
};

/// Only where why_not_unpacked() is empty. A 7z archive is read from `whole`, and nothing else is.
std::unique_ptr<Unpacker> open_unpacker(Stream& packed, Source* whole, Packing packing);

}  // namespace cuprobe
