/// The device code of a file, as plain records.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/export.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

/// How an image is stored.
enum class Compression {
  none,
  lz4,
  zstd,
  concat,  ///< Compressed together with other cubins, by `nvcc --concat`.
};

/// A kernel in one image.
struct Kernel {
  std::string mangled_name;      ///< As the compiler wrote it.
  std::uint64_t size_bytes = 0;  ///< Of its machine code or PTX text.
};

/// One cubin, PTX, LTO IR or Tile IR entry.
struct Image {
  Target target;
  Compression compression = Compression::none;
  bool has_code = true;  ///< A kernel, a device function or a device variable.
  std::optional<PtxVersion> ptx_version;
  std::optional<CudaVersion> toolkit;  ///< For PTX, and for the cubins that were decoded.
  std::optional<int> toolkit_major;    ///< Also inferred from headers and neighbouring images.
  std::uint64_t stored_bytes = 0;
  std::uint64_t expanded_bytes = 0;
  std::vector<Kernel> kernels;  ///< Only with InspectOptions::decode_all.
};

/// How a container gets to the driver.
enum class Role {
  registered,      ///< The runtime loads it: one translation unit.
  linked,          ///< The result of a device link, or nvcc's empty link stub.
  relocatable,     ///< An `-rdc` object, linked again at load time where no linked cubin fits.
  device_runtime,  ///< libcudadevrt in a linked program: not the user's code.
  loose,           ///< Outside the CUDA sections: the program loads it, or not, by its own choice.
  bare,            ///< No container at all: the one image of a `.cubin`, `.ptx` or `.ltoir` file.
  embedded,        ///< No container either: a cubin that lies within a binary as data.
  text,            ///< PTX that a binary keeps as a string. Only scan() and check() look for it.
};

/// One fatbinary: the same code for several targets, of which the driver picks one.
struct Container {
  Role role = Role::registered;
  std::string member;        ///< Its object, in a static archive.
  std::uint64_t offset = 0;  ///< In the file; in the member's own file for a thin archive.
  std::uint64_t size_bytes = 0;
  std::vector<Image> images;
  std::vector<std::string> sample_kernels;  ///< A few mangled names, for some containers.
};

/// What a file is, by its content.
enum class Format {
  elf,      ///< An executable or a shared library.
  windows,  ///< An executable or a DLL.
  object,   ///< An ELF or COFF object, not linked yet.
  archive,
  thin_archive,
  fatbin,
  cubin,
  ptx,
  ltoir,  ///< LTO IR, from `nvcc -ltoir` or NVRTC.
  zip,    ///< The library does not unpack this or the next two: their code is `unknown`.
  tar,
  compressed,  ///< gzip, xz, zstd or bzip2.
  other,
};

/// The device code of one file, buffer or loaded module.
struct Binary {
  std::string path;
  Format format = Format::other;
  std::optional<std::string> soname;
  std::vector<std::string> needed;  ///< The shared libraries that it asks the loader for.
  std::vector<Container> containers;
  std::optional<std::string> unknown;  ///< The cause, where it has code that cannot be read.
};

/// The enumerators' names, as in JSON.
CUPROBE_API const char* to_string(Compression compression);
CUPROBE_API const char* to_string(Role role);
CUPROBE_API const char* to_string(Format format);

}  // namespace cuprobe
