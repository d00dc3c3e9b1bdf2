#pragma once

#include <cuprobe/binary.hpp>

#include "core/base/source.hpp"

namespace cuprobe {

/// What the payload of one image says.
struct Contents {
  bool has_code = false;
  bool relocatable = false;
  std::optional<CudaVersion> toolkit;
  std::optional<int> toolkit_major;
  std::vector<Kernel> kernels;
  std::optional<Target> ptx_target{};  ///< What its `.target` says.
};

/// What `nvcc --enable-tile` compiles for a translation unit that has no tile kernel.
constexpr std::string_view kDummyKernel = "__$dummy_kernel";

bool is_cubin(std::string_view head);
/// Reads a whole cubin's symbols.
Contents read_cubin(std::string_view bytes);
/// What the start of a large cubin tells: its toolkit, and the names of its first kernels.
Contents read_cubin_start(std::string_view prefix);

/// An image that has no entry header to name its target.
struct BareImage {
  Target target;
  Contents contents;
  std::optional<PtxVersion> ptx_version{};
};

/// Reads only its tables, however large its code is.
BareImage read_bare_cubin(Source& source);

/// Whether UTF-8 `head` starts as PTX does. Empty while it has shown only comments and space.
std::optional<bool> starts_as_ptx(std::string_view head);

struct PtxModule {
  std::optional<PtxVersion> version;
  bool complete = false;  ///< It does not stop in the middle of a statement or a function.
  Contents contents;
};

/// Reads the top-level declarations of a whole module, or of its start.
PtxModule read_ptx(std::string_view text);
/// The same for up to `most` bytes of a file in any encoding, of which it holds a piece at a time.
PtxModule read_ptx(Source& source, std::uint64_t most);

}  // namespace cuprobe
