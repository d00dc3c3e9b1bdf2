// How NVIDIA's libraries are packaged for pip and conda, and which releases fit together.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/version.hpp>

#include "core/nvidia/libraries.hpp"
#include "tool/base/requirement.hpp"

namespace cuprobe {

/// Its name on PyPI, such as "nvidia-cublas-cu12". Empty where there is none for that CUDA.
std::string wheel_of(const NvidiaLibrary& library, int cuda_major);
/// The folder of that wheel's libraries: "nvidia/cublas/lib".
std::string folder_in_wheel(const NvidiaLibrary& library, int cuda_major);
/// The major version of that wheel, where its name does not say which CUDA it is for.
std::optional<int> wheel_major_for(const NvidiaLibrary& library, int cuda_major);
/// Its name on conda-forge. Empty where there is none.
std::string conda_package_of(const NvidiaLibrary& library, int cuda_major);

/// Whether a package is one of the wheels into which NVIDIA splits the toolkit and its add-ons.
/// They come with a framework, unlike nvidia-dali or nvidia-ml-py, which people install themselves.
bool is_toolkit_wheel(std::string_view normal_name);

/// The same among conda's packages.
bool is_toolkit_conda_package(std::string_view normal_name);

/// The libraries that a requirement brings: libcublas for `nvidia-cublas-cu12`, and for
/// `cuda-toolkit[cublas]`.
std::vector<const NvidiaLibrary*> libraries_brought_by(const Requirement& requirement);

/// The library that one of NVIDIA's wheels or conda packages is named for. Null for any other.
const NvidiaLibrary* library_of_package(std::string_view normal_name);

/// 12 for "nvidia-cudnn-cu12", "cupy-cuda12x" and "jax-cuda12-plugin".
std::optional<int> cuda_major_in_package_name(std::string_view normal_name);

/// Whether one of NVIDIA's wheels has files in common with its twin for another major version of
/// CUDA. Either then writes over the other, and uninstalling one takes the other's files away.
bool shares_files_with_twin(std::string_view normal_name, int twin_cuda_major);

/// What takes the place of packages that are named for the major version of CUDA after this one.
struct CudaTwin {
  std::string_view names;
  std::string_view wanted;  ///< With the extra that brings NVIDIA's wheels.
  int cuda_major;
  Capability oldest_gpu;
  bool brings_cudnn;
};
/// Null for any other package.
const CudaTwin* find_cuda_twin(std::string_view normal_name);

/// The name by which a program asks for that library of that CUDA: "libcufft.so.10" for CUDA 11.
/// An add-on has a version of its own, which `add_on_major` gives. Empty where we do not know it.
std::string library_name_for(const NvidiaLibrary& library, CudaVersion cuda, int add_on_major,
                             bool is_windows);

/// The libraries that the one with this name opens when it first needs them.
std::vector<std::string> parts_opened_by(std::string_view library_name);
/// Whether only programs that train, or that use an RNN, make cuDNN open this part.
bool is_rarely_opened_part(std::string_view library_name);
/// Whether these missing parts show the build of cuDNN that compiles all its kernels at run time.
bool are_left_out_on_purpose(const std::vector<std::string>& missing_names);

/// Whether another release than the expected one is known to break programs.
bool is_sensitive_to_release(const NvidiaLibrary& library);
/// Whether NVIDIA promises that a later release serves in place of an earlier one.
bool is_backward_compatible(const NvidiaLibrary& library);
/// Whether frameworks ask for it at every start, and do without it.
bool is_often_tried(const NvidiaLibrary& library);
/// Whether a package's version starts with the number in the library's soname.
bool is_versioned_by_soname(const NvidiaLibrary& library);

/// Whether NVIDIA has published this release of an add-on as a wheel at all.
bool is_on_pypi(const NvidiaLibrary& library, int soname_major);

/// The first release that is of no use on this GPU, or that lacks the library altogether. Empty
/// where the newest will do.
std::string_view first_unfit_release(const NvidiaLibrary& library, std::optional<Capability> gpu);

}  // namespace cuprobe
