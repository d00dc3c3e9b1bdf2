// One of the files called libcuda on a machine, and how a program gets to it.
#pragma once

#include <optional>
#include <string>

#include <cuprobe/machine.hpp>

#include "core/driver/libcuda_file.hpp"
#include "core/ldso/search.hpp"

namespace cuprobe {

struct LibcudaCopy {
  LibcudaFile file;
  std::optional<Via> via;                ///< Empty where our search does not lead there.
  std::string via_of{};                  ///< The file whose rpath that is.
  std::optional<DriverSource> source{};  ///< For the copy that the probe loaded.
};

/// "/usr/lib/libcuda.so.1 (a driver, 580.95.05, through ld.so.cache)".
std::string to_string(const LibcudaCopy& copy);

}  // namespace cuprobe
