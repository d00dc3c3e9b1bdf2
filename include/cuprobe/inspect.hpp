/// Reads the device code of files, buffers and loaded modules.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/result.hpp>

namespace cuprobe {

/// How closely to read. None of these calls loads libcuda or runs what it reads.
struct InspectOptions {
  /// Decompress every image: finds every toolkit and kernel, and damage inside large images.
  bool decode_all = false;
};

/// Reads an executable, library, object, archive, fatbin, cubin, PTX file or any other file.
CUPROBE_API Result<Binary> inspect_file(const std::string& path,
                                        const InspectOptions& options = {});

/// The same for bytes in memory. `name` becomes Binary::path.
CUPROBE_API Result<Binary> inspect_buffer(const void* data, std::size_t size,
                                          const std::string& name = "buffer",
                                          const InspectOptions& options = {});

/// Fills up to `size` bytes and returns how many; 0 ends the stream.
using StreamReader = std::function<std::size_t(char* buffer, std::size_t size)>;

#ifndef CUPROBE_TWO_FILES
/// The same for bytes that can be read only once, in one pass and bounded memory.
CUPROBE_API Result<Binary> inspect_stream(const StreamReader& read, const std::string& name,
                                          const InspectOptions& options = {});
#endif

/// The running executable, even where its file was deleted or replaced.
CUPROBE_API Result<Binary> inspect_self(const InspectOptions& options = {});

/// The loaded module that holds `address`: a plug-in passes one of its own functions.
CUPROBE_API Result<Binary> inspect_module(const void* address, const InspectOptions& options = {});

#ifndef CUPROBE_TWO_FILES
/// Every module that a process has loaded, one result each. Pid 0 is this process.
CUPROBE_API Result<std::vector<Result<Binary>>> inspect_process(int pid = 0,
                                                                const InspectOptions& options = {});
#endif

/// One shared library that a program needs.
struct Dependency {
  std::string name;                 ///< As asked for: "libcublas.so.13".
  std::string needed_by;            ///< The first file that asks for it.
  std::optional<std::string> path;  ///< Empty where the loader would not find it.
};

/// Everything that the loader would load for a program, in its order. Empty for other files.
CUPROBE_API Result<std::vector<Dependency>> find_dependencies(const std::string& path);

}  // namespace cuprobe
