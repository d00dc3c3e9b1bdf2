/// The targets, toolkits and sizes of a Binary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// What one target adds to a file, and so what dropping it saves.
struct TargetSize {
  Target target;
  std::size_t images = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t expanded_bytes = 0;
};

/// A Binary at a glance. Every list is sorted, oldest first, and covers only images with code.
struct Summary {
  std::size_t containers = 0;  ///< Everything found, with or without code.
  std::size_t images = 0;      ///< Likewise.
  std::vector<Target> cubin;
  std::vector<Target> ptx;
  std::vector<Target> lto;
  std::vector<TargetSize> sizes;
  std::vector<CudaVersion> toolkits;
  bool toolkits_sampled = false;  ///< Some cubins were not decoded, so `toolkits` may lack some.
  std::vector<PtxVersion> ptx_versions;
  std::vector<Compression> compression;
  /// "NVRTC" and "nvJitLink", where the file is or needs one. No file shows what they compile.
  std::vector<std::string> runtime_compilers;
  std::optional<std::string> unknown;  ///< Binary::unknown, or an image of an unknown kind.
};

/// Counts and lists what a Binary holds.
CUPROBE_API Summary summarize(const Binary& binary);

}  // namespace cuprobe
