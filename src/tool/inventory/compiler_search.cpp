// Tells a compiler's own banner from the same words in what it has compiled.
#include "tool/inventory/compiler_search.hpp"

#include <algorithm>

#include <cuprobe/version.hpp>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/libraries.hpp"

namespace cuprobe {
namespace {

using CompilerKind = Compiler::Kind;

constexpr std::string_view kBanner = "Cuda compilation tools, release ";
constexpr std::string_view kNvrtcText = "NVRTC_ERROR_COMPILATION";
/// The banner, its version, and enough of what follows.
constexpr std::size_t kLineBytes = 64;

struct CompilerRow {
  std::string_view product;
  std::string_view call;
  CompilerKind kind;
};
constexpr CompilerRow kCompilers[] = {{"NVRTC", "nvrtcCompileProgram", CompilerKind::nvrtc},
                                      {"NVVM", "nvvmCompileProgram", CompilerKind::nvvm},
                                      {"nvJitLink", "nvJitLinkVersion", CompilerKind::nvjitlink}};

/// These carry the banner too, but compile nothing while a program runs.
constexpr std::string_view kTools[] = {"nvcc",     "nvlink",    "cicc",     "cudafe++", "cuobjdump",
                                       "nvdisasm", "fatbinary", "tileiras", "nvprune",  "cu++filt"};

std::optional<CompilerKind> kind_named(std::string_view name) {
  if (stem_of(name) == "ptxas" || starts_with(name, "ptxas-")) return CompilerKind::ptxas;
  const NvidiaLibrary* library = find_cuda_library(name);
  const CompilerRow* row =
      library != nullptr ? find_with(kCompilers, &CompilerRow::product, library->product) : nullptr;
  return row != nullptr ? std::optional(row->kind) : std::nullopt;
}

/// NVIDIA's own libraries and profilers use their private copies only as far as those can go.
bool may_hold_a_copy(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::string_view tool = name.substr(0, name.find_first_of(".-"));
  return find_nvidia_library(name) == nullptr && !contains(path, "/nsight") &&
         !starts_with(name, "libnvperf") && !includes(kTools, tool);
}

/// Removes "12.8, V12.8.93" from `text`.
std::optional<Compiler> consume_release(std::string_view& text) {
  const auto release = consume_version<CudaVersion>(text);
  if (!release || !consume(text, ", V") || consume_version<CudaVersion>(text) != release) return {};
  const auto build = consume(text, ".") ? consume_number(text) : std::nullopt;
  if (!build) return std::nullopt;
  return Compiler{CompilerKind::unnamed, false, *release, *build};
}

/// What a compiler made says so in the same words: PTX in a comment, a cubin in a note that goes
/// on with "Build", and a program's `--version` by quoting nvcc. In a compiler they stand alone.
bool stands_alone(char before, std::string_view after) {
  const bool follows_text = before == '\n' || (before >= ' ' && before <= '~');
  return !follows_text && starts_with(after, "\0"sv) && !starts_with(after, "\0Build"sv);
}

}  // namespace

CompilerSearch::CompilerSearch(std::string_view path)
    : named_as_(kind_named(file_name(path))), wants_more_(named_as_ || may_hold_a_copy(path)) {}

void CompilerSearch::add(std::string_view bytes) {
  if (!wants_more_) return;
  recent_ += bytes.substr(0, kLineBytes);
  search(recent_);
  search(bytes);
  if (bytes.size() > kLineBytes) recent_ = bytes.substr(bytes.size() - kLineBytes);
  recent_.erase(0, recent_.size() - std::min(recent_.size(), kLineBytes));
}

std::optional<Compiler> CompilerSearch::finish() {
  add(std::string(kLineBytes, '\0'));
  if (found_) {
    found_->kind =
        named_as_.value_or(has_nvrtc_text_ ? CompilerKind::nvrtc : CompilerKind::unnamed);
    found_->is_static = !named_as_;
  }
  return found_;
}

void CompilerSearch::search(std::string_view bytes) {
  for (std::size_t at = 1; wants_more_ && at + kLineBytes <= bytes.size(); ++at) {
    const std::size_t distance = find_marker(bytes.substr(at), {kBanner, kNvrtcText});
    if (distance == std::string_view::npos) return;
    at += distance;
    std::string_view line = bytes.substr(at, kLineBytes);
    if (line.size() < kLineBytes) return;
    if (!consume(line, kBanner)) {
      has_nvrtc_text_ = true;
    } else if (const auto compiler = consume_release(line); compiler && !found_) {
      if (named_as_ || stands_alone(bytes[at - 1], line)) found_ = compiler;
    }
    wants_more_ = !(found_ && (named_as_ || has_nvrtc_text_));
  }
}

Compiler::Kind compiler_kind_by(const Symbols& symbols) {
  const CompilerRow* row =
      find_first(kCompilers, [&](const CompilerRow& each) { return symbols.defines(each.call); });
  return row != nullptr ? row->kind : CompilerKind::unnamed;
}

}  // namespace cuprobe
