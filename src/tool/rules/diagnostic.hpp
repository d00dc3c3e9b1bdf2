// What can be wrong, as values. They point into the Survey, and hold no sentences.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "core/compat/remedy.hpp"
#include "core/doctor/findings.hpp"
#include "core/doctor/libcuda_copy.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/one_of.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/cpu_builds.hpp"
#include "tool/rules/container_runtime.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {

// The machine, and what there is to judge.

/// What the loader library's doctor found. It words its own findings, since it is used alone too.
struct MachineFault {
  Finding finding;
};
struct NoGpu {};
struct NoDeviceCode {
  std::vector<const SurveyedCode*>
      unfit_data;  ///< Files whose only code is cubins that do not load.
};
struct InputNotRead {
  Unread unread;
};
struct ComputeProhibited {};
struct JitCompilerMissing {};

// Device code.

/// One thing that is so for a package on Diagnostic::columns.
struct PackageTrouble {
  const JudgedPackage* judged;
  PackageTopic topic;
  Remedy remedy;  ///< For all those columns.
};
/// The same for files that belong to no package, and that fare alike.
struct FileTrouble {
  std::vector<std::size_t> files;  ///< Places in Survey::code.
};
/// The runtime gives error 35 for a driver of an earlier major version.
struct DriverOlderThanRuntime {
  std::string runtime;  ///< The file that holds it.
  int runtime_major;
  CudaVersion driver;
};

/// A watched process asked for a GPU by its number on the machine, which a mask has changed.
struct DeviceNumberPastMask {
  int number;
  std::string mask;  ///< The value of CUDA_VISIBLE_DEVICES.
};

// Libraries.

struct UnmetNeed {
  const SurveyedFile* user;
  const Need* need;
};
struct LibraryMissing {
  std::vector<UnmetNeed> needs;
  int cuda_major;  ///< That the user was built for.
  /// The PyTorch that the user stands on, where that is for another major version. The libraries
  /// are then missing because the user is the wrong build.
  const Distribution* framework = nullptr;
  std::optional<int> loaded_major{};  ///< The same, from the libraries that a process had loaded.
};
struct LibraryOutOfReach {
  std::vector<UnmetNeed> needs;
  std::vector<std::string> folders;  ///< Where they are installed.
  const Distribution* may_load_first = nullptr;
};
struct LibraryMismatch {
  enum class Kind {
    lacks_symbols,
    hides_other,    ///< A variable puts another release before the file's own copy.
    mixed_release,  ///< Two files that NVIDIA releases together come from different releases.
  };
  Kind kind;
  std::vector<UnmetNeed> needs;
  std::vector<std::string> symbols;
};
/// A watched process could not open a library, for another reason than a missing file.
struct LibraryUnloadable {
  const SurveyedFile* user;
  std::string symbol;  ///< Where one was undefined.
};
struct ProgramLibraryMissing {
  std::vector<Dependency> libraries;
};

// Packages.

struct BuiltForOtherFramework {
  enum class Sign {
    lacks_symbol,
    pins_other,     ///< Its symbols are there, but it requires another release.
    other_cuda,     ///< It refuses to be imported beside a framework for another CUDA.
    other_release,  ///< It is a plug-in, which only the same release of its host uses.
  };
  Sign sign;
  const Distribution* framework;  ///< Null where a watched process loaded it from no package.
  std::vector<const SurveyedFile*> files{};
  std::string symbol{};
  std::string pin{};  ///< The release that it requires, where that is not the installed one.
};
struct NoBuildForThisCuda {
  const Distribution* framework;
  std::vector<CudaVersion> offered;
};
struct CpuOnlyBuild {
  const CpuBuild* build;
};
struct GpuBuildOverwritten {
  const SurveyedFile* file;  ///< Its owner is the build for the CPU.
};
struct FileClaimedTwice {
  std::vector<const Distribution*> claimants;
  std::vector<const SurveyedFile*> files;
};
struct PackageIncomplete {
  std::vector<std::string> paths;
};
struct MetadataDamaged {
  Error error;
};

// Compilers.

struct CompilerUse {
  const SurveyedFile* file;                 ///< The compiler.
  const SurveyedFile* in_triton = nullptr;  ///< Triton's own ptxas, which `file` is or replaces.
  const SurveyedFile* ptx_user = nullptr;   ///< A file that takes nothing but PTX from it.

  const Compiler& compiler() const { return *file->compiler; }
  bool writes_ptx() const { return compiler().kind == Compiler::Kind::nvvm || ptx_user != nullptr; }
  /// A cubin loads on any driver of its major version.
  CudaVersion driver_needed() const {
    return writes_ptx() ? first_driver_for_ptx_of(compiler().release)
                        : CudaVersion{compiler().release.major, 0};
  }
  Version triton_release() const {
    return in_triton->owner != nullptr ? in_triton->owner->release() : Version();
  }
};
struct CompilerMismatch {
  enum class Trouble { gpu_is_newer, gpu_was_dropped, driver_is_older, triton_refuses_it };
  Trouble trouble;
  CompilerUse use;
  CudaVersion wanted;  ///< The first toolkit that would do for a newer GPU, and else the last.
};
struct NvccMismatch {
  std::string path;
  CudaVersion release;
  int framework_major;
};

// Images and programs.

struct ImageNeedsNewerDriver {
  const ContainerImage* image;
  ImageRequirement requirement;
};
struct ImageUsesCompat {
  enum class Outcome { serves, refuses_gpu, older_than_driver };
  const CompatLibrary* library;
  Outcome outcome;
};
struct ImageForOtherProcessor {
  const ContainerImage* image;
  std::string_view host_processor;
};
/// A program's own search path leads to another libcuda than the one that was probed.
struct ProgramLoadsOwnLibcuda {
  LibcudaCopy libcuda;
};
struct NoCudaInProgram {
  std::vector<std::string> paths;
};
struct CompilesAtRunTime {
  std::vector<std::string> compilers;
};

using Problem =
    OneOf<MachineFault, NoGpu, NoDeviceCode, InputNotRead, ComputeProhibited, JitCompilerMissing,
          PackageTrouble, FileTrouble, DriverOlderThanRuntime, DeviceNumberPastMask, LibraryMissing,
          LibraryOutOfReach, LibraryMismatch, LibraryUnloadable, ProgramLibraryMissing,
          BuiltForOtherFramework, NoBuildForThisCuda, CpuOnlyBuild, GpuBuildOverwritten,
          FileClaimedTwice, PackageIncomplete, MetadataDamaged, CompilerMismatch, NvccMismatch,
          ImageNeedsNewerDriver, ImageUsesCompat, ImageForOtherProcessor, ProgramLoadsOwnLibcuda,
          NoCudaInProgram, CompilesAtRunTime>;

/// How a problem showed in a watched run.
struct Observation {
  std::string program;
  std::string error{};   ///< The dynamic linker's words.
  bool went_on = false;  ///< The run used CUDA afterwards, so it may be harmless.
};

struct Diagnostic {
  FindingId id;
  Severity severity;
  Problem problem;
  const Distribution* package = nullptr;  ///< The one that it keeps from working.
  ColumnList columns{};                   ///< Empty where it holds on any GPU.
  bool is_optional = false;               ///< It concerns only a part that most uses never get to.
  std::optional<Observation> observed{};

  /// Null where it is another kind of problem.
  template <class Kind>
  const Kind* as() const {
    return problem.as<Kind>();
  }
  template <class... Kinds>
  bool is_any_of() const {
    return ((as<Kinds>() != nullptr) || ...);
  }
  void make_optional() {
    is_optional = true;
    severity = Severity::note;
  }
};
using Diagnostics = std::vector<Diagnostic>;

/// For a finding of the loader library's doctor.
inline Diagnostic diagnostic_of(Finding finding) {
  return {finding_id_named(finding.id).value(), finding.severity, MachineFault{std::move(finding)}};
}

}  // namespace cuprobe
