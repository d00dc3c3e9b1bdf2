// The faults of an environment that no single file shows. Each rule is a pure function of a Survey
// and the GPUs. docs/environments.md lists every id.
#pragma once

#include <cuprobe/check.hpp>

#include "tool/inventory/survey.hpp"

namespace cuprobe {

using Columns = std::vector<Column>;

struct Fault : DetailedFinding {
  explicit Fault(Finding finding, const Distribution* victim = nullptr)
      : DetailedFinding{std::move(finding)} {
    if (victim != nullptr) package = *victim;
  }

  std::set<std::string> subjects;  ///< For CheckReport::finding_subjects.
};
using Faults = std::vector<Fault>;

/// All that the rules below find, worst first.
Faults find_faults(const Survey& survey, const Columns& columns);

/// The ids that start with `library_`, and `program_library_missing`.
void check_libraries(const Survey& survey, const Columns& columns, Faults& faults);
/// `library_out_of_reach`, and `library_missing` for what a package opens by name.
void check_wheels(const Survey& survey, const Columns& columns, Faults& faults);
/// What the metadata of the installed packages shows.
void check_distributions(const Survey& survey, const Columns& columns, Faults& faults);
/// `compiler_too_old` and `compiler_too_new`.
void check_compilers(const Survey& survey, const Columns& columns, Faults& faults);
/// The ids that start with `image_`.
void check_images(const Survey& survey, const Columns& columns, Faults& faults);

/// `nvcc_mismatch`, for the nvcc at `path`.
void check_nvcc(const Survey& survey, const std::string& path, CudaVersion release, Faults& faults);

/// What a reader should know of images and processors, and that is no finding.
std::vector<std::string> notes_on_hosts(const Survey& survey, const Columns& columns);

/// Whether a finding is no error, and yet keeps the check from passing.
bool leaves_undecided(const Finding& finding);

/// "sm_90", or "sm_90 with driver 12.8" where the driver is given.
std::string subject_of(const Column& column);

/// Whether cuda-compat, a newer libcuda on an older kernel driver, supports the GPU.
bool can_use_compat(const Column& column);

/// The column's, with the driver that a file would really get.
Platform platform_for(const Location& file, const Column& column, const Survey& survey);

/// A Jetson, a GH200 and their like.
bool is_hosted_on_arm(const Column& column, const Survey& survey);

/// Whether most uses of a package never get to this library.
bool is_optional_need(const SurveyedFile& asker, const Need& need);

/// Whether a package loads NVIDIA's wheels by their paths, or stands on one that does.
bool finds_nvidias_wheels(const Distribution& package, const Survey& survey);

/// "tensorflow[and-cuda]==2.20.0". Empty where no extra of the package brings its libraries.
std::string with_libraries_extra(const Distribution& package);

using Words = std::vector<std::string>;

std::optional<std::string> library_path_command(const Words& folders);

/// The version of `name` that some package beside `package` pins. Empty where none does.
std::string pinned_version(const std::string& name, const Distribution& package,
                           const Survey& survey);

/// `pip install` or its like for that environment, with uv where uv made it. Empty where it is not
/// on this machine's disk.
std::optional<std::string> pip_command(const Prefix* prefix, const std::string& verb,
                                       const Words& arguments);
std::optional<std::string> conda_command(const Prefix* prefix, const Words& arguments);

/// The second after the first. Empty where either is, and for Windows, whose two shells differ.
std::optional<std::string> both(const Prefix* prefix, const std::optional<std::string>& first,
                                const std::optional<std::string>& second);

/// Installs a package again as it is, over whatever has replaced or removed its files.
std::optional<std::string> reinstall_command(const Distribution& package);

}  // namespace cuprobe
