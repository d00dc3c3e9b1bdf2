// The tables of compute capabilities, CUDA versions and the driver's error codes.
#include "core/nvidia/releases.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"

namespace cuprobe {
namespace {

constexpr bool kTegra = true;
constexpr bool kDesktop = false;

// clang-format off
constexpr ArchitectureRow kArchitectures[] = {
    {{3, 0},  "Kepler",    192, {4, 2},  kDesktop},
    {{3, 2},  "Kepler",    192, {6, 0},  kTegra},
    {{3, 5},  "Kepler",    192, {5, 0},  kDesktop},
    {{3, 7},  "Kepler",    192, {6, 5},  kDesktop},
    {{5, 0},  "Maxwell",   128, {6, 0},  kDesktop},
    {{5, 2},  "Maxwell",   128, {6, 5},  kDesktop},
    {{5, 3},  "Maxwell",   128, {7, 0},  kTegra},
    {{6, 0},  "Pascal",    64,  {8, 0},  kDesktop},
    {{6, 1},  "Pascal",    128, {8, 0},  kDesktop},
    {{6, 2},  "Pascal",    128, {8, 0},  kTegra},
    {{7, 0},  "Volta",     64,  {9, 0},  kDesktop},
    {{7, 2},  "Volta",     64,  {9, 1},  kTegra},
    {{7, 5},  "Turing",    64,  {10, 0}, kDesktop},
    {{8, 0},  "Ampere",    64,  {11, 0}, kDesktop},
    {{8, 6},  "Ampere",    128, {11, 1}, kDesktop},
    {{8, 7},  "Ampere",    128, {11, 4}, kTegra},
    {{8, 8},  nullptr,     0,   {13, 0}, kDesktop},
    {{8, 9},  "Ada",       128, {11, 8}, kDesktop},
    {{9, 0},  "Hopper",    128, {11, 8}, kDesktop},
    {{10, 0}, "Blackwell", 128, {12, 7}, kDesktop},
    {{10, 1}, "Blackwell", 128, {12, 7}, kTegra},
    {{10, 3}, "Blackwell", 128, {12, 9}, kDesktop},
    {{10, 7}, "Rubin",     0,   {13, 4}, kDesktop},
    {{11, 0}, "Blackwell", 128, {13, 0}, kDesktop},
    {{12, 0}, "Blackwell", 128, {12, 8}, kDesktop},
    {{12, 1}, "Blackwell", 128, {12, 9}, kDesktop},
};

struct ReleaseRow {
  CudaVersion cuda;
  PtxVersion ptx;
  int linux_release;
};

constexpr ReleaseRow kReleases[] = {
    {{9, 0},  {6, 0}, 384}, {{9, 1},  {6, 1}, 387}, {{9, 2},  {6, 2}, 396},
    {{10, 0}, {6, 3}, 410}, {{10, 1}, {6, 4}, 418}, {{10, 2}, {6, 5}, 440},
    {{11, 0}, {7, 0}, 450}, {{11, 1}, {7, 1}, 455}, {{11, 2}, {7, 2}, 460},
    {{11, 3}, {7, 3}, 465}, {{11, 4}, {7, 4}, 470}, {{11, 5}, {7, 5}, 495},
    {{11, 6}, {7, 6}, 510}, {{11, 7}, {7, 7}, 515}, {{11, 8}, {7, 8}, 520},
    {{12, 0}, {8, 0}, 525}, {{12, 1}, {8, 1}, 530}, {{12, 2}, {8, 2}, 535},
    {{12, 3}, {8, 3}, 545}, {{12, 4}, {8, 4}, 550}, {{12, 5}, {8, 5}, 555},
    {{12, 6}, {8, 5}, 560}, {{12, 7}, {8, 6}, 565}, {{12, 8}, {8, 7}, 570},
    {{12, 9}, {8, 8}, 575},
    {{13, 0}, {9, 0}, 580}, {{13, 1}, {9, 1}, 590}, {{13, 2}, {9, 2}, 595},
    {{13, 3}, {9, 3}, 610}, {{13, 4}, {9, 4}, 615},
    {{13, 5}, {9, 5}, 620},  // R620 is inferred from the version of nvidia-ml-py, 13.620.
};
// clang-format on

struct StatusRow {
  int code;
  std::string_view name;
  std::string_view usual_cause;
};

constexpr StatusRow kStatuses[] = {
#define CUPROBE_STATUS(value, name, usual_cause) {value, #name, usual_cause},
#include "core/nvidia/statuses.inc"
#undef CUPROBE_STATUS
};

}  // namespace

const ArchitectureRow* find_architecture(Capability capability) {
  return find_with(kArchitectures, &ArchitectureRow::capability, capability);
}

std::vector<ArchitectureRow> architecture_rows() {
  return {std::begin(kArchitectures), std::end(kArchitectures)};
}

CudaVersion earliest_driver_for(Capability gpu) {
  if (const ArchitectureRow* row = find_architecture(gpu)) return row->first_driver;
  CudaVersion bound;
  for (const ArchitectureRow& row : kArchitectures) {
    if (row.capability.minor == 0 && row.capability <= gpu) bound = row.first_driver;
  }
  return bound;
}

std::optional<CudaVersion> last_driver_for(Capability gpu) {
  if (gpu < Capability{3, 0}) return CudaVersion{9, 1};
  if (gpu < Capability{5, 0}) return CudaVersion{11, 4};
  if (gpu < Capability{7, 5}) return CudaVersion{13, 0};
  return std::nullopt;
}

std::optional<CudaVersion> first_toolkit_for(const Target& target) {
  const ArchitectureRow* row = find_architecture(target.capability);
  if (row == nullptr) return std::nullopt;
  // 12.7 was a driver only.
  const auto plain =
      row->first_driver == CudaVersion{12, 7} ? CudaVersion{12, 8} : row->first_driver;
  if (target.suffix >= Suffix::architecture) return std::max(plain, CudaVersion{12, 0});
  return target.suffix == Suffix::family ? std::max(plain, kFirstCudaWithFamilies) : plain;
}

std::optional<int> last_toolkit_major_for(Capability capability) {
  if (capability < Capability{3, 5}) return 10;
  if (capability < Capability{5, 0}) return 11;
  if (capability < Capability{7, 5} || capability == Capability{10, 1}) return 12;
  return std::nullopt;
}

std::optional<CudaVersion> first_cuda_for(PtxVersion version) {
  const auto* row = find_first(kReleases, [&](const auto& r) { return r.ptx >= version; });
  return row != nullptr ? std::optional(row->cuda) : std::nullopt;
}

std::optional<CudaVersion> toolkit_that_writes(PtxVersion version) {
  const auto writes = [&](const ReleaseRow& row) { return row.ptx == version; };
  if (std::count_if(std::begin(kReleases), std::end(kReleases), writes) != 1) return std::nullopt;
  return first_cuda_for(version);
}

CudaVersion first_driver_for_ptx_of(CudaVersion toolkit) {
  const auto* row = find_with(kReleases, &ReleaseRow::cuda, toolkit);
  return row != nullptr ? first_cuda_for(row->ptx).value_or(toolkit) : toolkit;
}

std::string driver_name(CudaVersion version) {
  const auto release = driver_release(version);
  return cat("CUDA ", version, release ? cat(" (R", *release, ')') : "");
}

CudaVersion newest_known_cuda() { return std::rbegin(kReleases)->cuda; }

std::optional<CudaVersion> cuda_of_release(int release) {
  // Branches are five apart, and a branch's later builds count up from its number.
  if (release >= std::rbegin(kReleases)->linux_release + 5) return std::nullopt;
  std::optional<CudaVersion> cuda;
  for (const ReleaseRow& row : kReleases) {
    if (row.linux_release <= release) cuda = row.cuda;
  }
  return cuda;
}

std::optional<int> driver_release(CudaVersion version) {
  const auto* row = find_with(kReleases, &ReleaseRow::cuda, version);
  return row != nullptr ? std::optional(row->linux_release) : std::nullopt;
}

std::string target_number(const Target& target) {
  return cat(target.capability.major, target.capability.minor,
             name_of(target.suffix, "", "f", "a", "a"));
}

std::optional<Target> consume_target(std::string_view& text, ImageKind kind) {
  const auto number = consume_number(text);
  if (!number) return std::nullopt;
  Target target{kind, capability_from_number(*number), Suffix::none};
  if (consume(text, "a")) {
    target.suffix = Suffix::architecture;
  } else if (consume(text, "f")) {
    target.suffix = Suffix::family;
  }
  return target;
}

std::string to_string(const Target& target) {
  return name_of(target.kind, "sm_", "compute_", "lto_", "relocatable_", "tile_", "unknown_") +
         target_number(target);
}

const char* to_string(Suffix suffix) {
  return name_of(suffix, "none", "family", "architecture", "architecture_in_text");
}

const char* to_string(ImageKind kind) {
  return name_of(kind, "cubin", "ptx", "lto", "relocatable_ptx", "tile", "unknown");
}

std::string sm_name(Capability capability) {
  return to_string(Target{ImageKind::cubin, capability, Suffix::none});
}

std::string status_name(int code) {
  const StatusRow* row = find_with(kStatuses, &StatusRow::code, code);
  return cat("error ", code, row != nullptr ? cat(" (CUDA_ERROR_", row->name, ')') : "");
}

std::string explain_status(int code) {
  const StatusRow* row = find_with(kStatuses, &StatusRow::code, code);
  if (row == nullptr || row->usual_cause.empty()) return status_name(code);
  return cat(status_name(code), ": ", row->usual_cause);
}

}  // namespace cuprobe
