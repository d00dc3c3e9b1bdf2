/// Whether the device code of some inputs runs on some GPUs. In the survey library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <cuprobe/baseline.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/summary.hpp>

namespace cuprobe {

/// Where the code is to run, and what counts as passing. With no GPU or machine given, this
/// machine is probed in isolation.
struct CheckOptions {
  std::vector<std::string> gpus{};     ///< Names, lists or pairs: "H100", "8.0 9.0", "T4@550".
  std::vector<std::string> drivers{};  ///< "550", "12.4". Each GPU meets each driver.
  std::vector<std::string> machine_files{};  ///< Saved `devices` documents, or folders of them.
  Policy policy{};
  bool ask_driver = false;  ///< Have this machine's driver load each unit too.
  /// Put every kernel that will not load into Assessment::missing_kernels. That reads files again.
  bool all_missing_kernels = false;
  std::string baseline{};  ///< The path of an earlier `check` document: only what is worse fails.
  ProbeOptions probe{};
  /// Inputs without any device code pass. Otherwise nothing can be told of them.
  bool allow_no_code = false;
  Reserved reserved{};
};

/// One GPU with one driver.
struct Column {
  std::string label;
  Platform platform;
  std::optional<Device> device;  ///< Where it was probed or saved, not named.
  std::size_t gpu_count = 1;     ///< The identical GPUs that it stands for.
  Reserved reserved{};
};

/// One file on one column.
struct FileOutcome {
  Assessment assessment;              ///< It passes where its package can do without it.
  std::optional<Cause> cause;         ///< The one that the reason tells.
  std::optional<CudaVersion> driver;  ///< The column's, or the one that was assumed for it.
  std::uint64_t jit_ptx_bytes = 0;    ///< The PTX that the driver compiles if all of it is used.
  std::shared_ptr<const Confirmation> confirmation;  ///< With CheckOptions::ask_driver.
  Reserved reserved{};
};

/// One file on every column.
struct CheckedFile {
  std::string path;
  std::vector<FileOutcome> outcomes;     ///< One for each column.
  std::optional<std::size_t> package{};  ///< Its index in CheckReport::packages.
  Reserved reserved{};
};

/// How a check ends. Where several apply, `bad_input` goes before `failed`, and that before
/// `undecided`. The values are the command's exit codes.
enum class Conclusion { passed = 0, failed = 1, bad_input = 2, undecided = 3 };

/// By a finding's id, the GPUs or libraries that it is about: "sm_100", "libcudart".
using FindingSubjects = std::map<std::string, std::set<std::string>>;

/// The answer of check().
struct CheckReport {
  Conclusion conclusion = Conclusion::undecided;
  std::vector<Column> columns;
  std::vector<CheckedFile> files;
  std::vector<CheckedPackage> packages;  ///< The likeliest culprit first.
  std::vector<Finding> findings;         ///< Faults that no single file shows, worst first.
  FindingSubjects finding_subjects;      ///< Of those that do not pass. A baseline compares these.
  std::vector<TargetSize> sizes;         ///< Summed over the files.
  std::optional<Comparison> comparison;  ///< With a baseline that could be used.
  Remarks remarks;
  Reserved reserved{};
};

/// Reads the inputs and judges them. It never initialises CUDA in this process, and runs nothing
/// that it reads. Only a wrong call, such as an unknown GPU, fails as a whole.
CUPROBE_API Result<CheckReport> check(const Inputs& inputs, const CheckOptions& options = {});

/// CheckReport::findings, with their commands.
CUPROBE_API std::vector<DetailedFinding> findings_of(const CheckReport& report);

/// The greatest concern among a file's outcomes.
CUPROBE_API Concern concern_of(const CheckedFile& file);

/// The flags that add every one of these targets, each once.
CUPROBE_API BuildFlags combine(const std::vector<BuildFlags>& each);

/// The enumerator's name.
CUPROBE_API const char* to_string(Conclusion conclusion);

}  // namespace cuprobe
