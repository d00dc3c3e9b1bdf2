// What an input may ask of us. docs/reference/inputs.md lists the same limits for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuprobe {

namespace limits {

/// One image, stored or expanded. The largest real one known expands to 135 MB.
constexpr std::size_t kImageBytes = std::size_t{1} << 30;
/// A cubin outside any container is listed only up to this size, since it is held whole.
constexpr std::size_t kEmbeddedCubinBytes = std::size_t{16} << 20;
/// Section headers, relocations, names and the like.
constexpr std::size_t kTableBytes = std::size_t{256} << 20;
/// cuFFT, the largest known, has 23,984 of each.
constexpr std::size_t kContainers = 1'000'000;
constexpr std::size_t kImages = 2'000'000;
/// Real files name about 20. The bound keeps every list of targets short.
constexpr std::size_t kDistinctTargets = 512;
constexpr std::size_t kNeededLibraries = 4096;
/// Longer names are cut.
constexpr std::size_t kNameBytes = 4096;
/// Saved `devices` documents, in one text.
constexpr std::size_t kSavedBytes = std::size_t{256} << 20;
/// One of them. A device takes 8 KB.
constexpr std::size_t kSavedDocumentBytes = std::size_t{1} << 20;
constexpr std::size_t kSavedNodes = 100'000;

}  // namespace limits

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;

/// Refuses one library more than limits::kNeededLibraries.
void check_library_count(std::size_t count);

}  // namespace cuprobe
