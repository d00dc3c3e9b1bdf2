// One reader for each file format. A new format is one of these, and one case in read.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>

#include "core/base/source.hpp"

namespace cuprobe {

enum class Threads { one, two };

/// What a reader needs beside the bytes.
struct ReadContext {
  InspectOptions options;
  /// Where the source is a module in a process's memory, the address of its first byte.
  std::optional<std::uint64_t> loaded_at{};
  /// Opens a thin archive's member. Unset where the source is not a file.
  std::function<std::unique_ptr<Source>(const std::string& relative_path)> open_beside{};
  int archive_depth = 0;
  /// Where an ELF file has section headers, looks for no code outside its CUDA sections.
  bool cuda_sections_only = false;
  /// For a large executable or library. Two need a file, which bears reads from both at once.
  Threads threads = Threads::one;
};

/// What a file is, from its first bytes. 512 settle everything but PTX behind a long comment.
Format identify(std::string_view head);

/// Recognises the format and reads it. Leaves Binary::path empty.
Binary read_binary(Source& source, const ReadContext& context);

void read_host_elf(Source& source, const ReadContext& context, Binary& binary);
void read_static_archive(Source& source, const ReadContext& context, Binary& binary);
void read_windows(Source& source, const ReadContext& context, Binary& binary);

}  // namespace cuprobe
