// NVIDIA's own libraries, by their file names, on Linux and on Windows.
#pragma once

#include <string_view>

#include <cuprobe/binary.hpp>

namespace cuprobe {

/// What a library is to the program that links it.
enum class LibraryUse {
  driver,     ///< It comes with the machine. Its device code is its own business.
  runtime,    ///< It has no kernels: libcudart, a compiler, NVTX.
  essential,  ///< It picks its kernels for the GPU at hand, as the next two do.
  optional,   ///< Programs link it, and work on GPUs that it does not support.
  tool,       ///< It serves a profiler or a debugger, and may never be loaded.
};

struct NvidiaLibrary {
  enum class Release {
    toolkit,     ///< With the toolkit, but its soname counts in its own way.
    same_major,  ///< With the toolkit, whose major version its soname has.
    add_on,      ///< Apart from the toolkit.
  };

  std::string_view product;  ///< The files of one product are released together.
  std::string_view stems;    ///< In lower case, without "lib", separated by spaces.
  LibraryUse use;
  Release release;
  std::string_view symbol_prefix;  ///< Empty where its symbols share none.
};

/// By the whole of a file's name or soname, less its version and a packager's hash. Else null.
const NvidiaLibrary* find_nvidia_library(std::string_view name);

/// The same, but not the driver's: those that an environment has to bring.
const NvidiaLibrary* find_cuda_library(std::string_view name);

bool is_driver_library(std::string_view name);

/// Null unless it is one of those that pick their own kernels.
const NvidiaLibrary* kernel_library(const Binary& binary);

/// The library whose prefix a symbol has, or null.
const NvidiaLibrary* library_of_symbol(std::string_view symbol);

/// "libcudnn" for `libcudnn.so.9` and for auditwheel's `libcudnn-0123abcd.so.9.1.0`. "cudnn" for
/// `cudnn64_9.dll`.
std::string_view stem_of(std::string_view name);

/// 9, 1 and 0 for `libcudnn.so.9.1.0`, and 9 for `cudnn64_9.dll`.
std::vector<int> version_in_name(std::string_view name);

/// The major version of the toolkit that a library's name belongs to, where it shows.
std::optional<int> cuda_major_of(std::string_view name);

}  // namespace cuprobe
