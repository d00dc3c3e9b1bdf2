// From the name of a GPU, as somebody typed it, to the products that it could mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/nvidia/gpus.hpp"

namespace cuprobe {

// What build systems, schedulers and hypervisors put around the name of a GPU. All take lower case.

/// Without "torch_cuda_arch_list=", "-gencode arch=", "nvidia.com/gpu.product=" and their like.
std::string_view without_keys(std::string_view text);

/// "a100" for Slurm's "gpu:a100:4" or "gres/gpu:a100=4", and for nvidia-smi's "gpu 0: a100".
std::string_view without_gres(std::string_view text);

/// "grid a100" for the vGPU type "grid a100d-40c". Empty where it ends in no vGPU profile.
std::optional<std::string_view> without_vgpu_profile(std::string_view text);

/// "a100" for "a100_80". Empty where it does not end in a size of memory that is joined to it.
std::optional<std::string_view> without_memory_size(std::string_view text);

/// Without Slurm's "(S:0-1)" and "(IDX:0,2)" and nvidia-smi's "(UUID: ...)", in any case.
std::string without_placement(std::string_view list);

// Which products a typed name could mean.

/// The best readings of `name`, in any case, spacing and word order. A product is a reading only if
/// it accounts for every word. One that is named in full ("Jetson Nano") outranks those that are
/// named in part ("Nano", "4090").
std::vector<Product> products_named(std::string_view name);

/// For an error message: the products that share the longest start with `name`.
std::vector<Product> nearest_products(std::string_view name);

}  // namespace cuprobe
