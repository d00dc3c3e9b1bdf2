// What `scan` derives from a file: the GPUs that it serves, and the sizes of its kernels.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// The known GPUs on which the code that a file cannot do without ends one way.
struct Coverage {
  Verdict verdict = Verdict::unknown;
  std::vector<Architecture> gpus;
};

/// One entry for each verdict but `no_device_code`, on a driver that is new enough.
std::vector<Coverage> coverage_of(const Binary& binary);

/// One kernel, over all the images that hold it.
struct KernelSize {
  std::string mangled_name;
  std::uint64_t size_bytes = 0;
  std::size_t images = 0;
};

/// Largest first. Needs a Binary that was read with InspectOptions::decode_all.
std::vector<KernelSize> kernels_by_size(const Binary& binary);

}  // namespace cuprobe
