// The compilers that make code while a program runs, against the GPUs and drivers.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <cuprobe/doctor.hpp>
#include <cuprobe/target.hpp>
#include <cuprobe/verdict.hpp>
#include <cuprobe/version.hpp>

#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/doctor/findings.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/frameworks/nvidia_packages.hpp"
#include "tool/frameworks/triton.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/gpus.hpp"
#include "tool/rules/rules.hpp"
#include "tool/rules/situation.hpp"

namespace cuprobe {
namespace {

using Trouble = CompilerMismatch::Trouble;

std::optional<CompilerMismatch> mismatch_of(const CompilerUse& use, const Platform& platform) {
  const CudaVersion release = use.compiler().release;
  if (use.in_triton != nullptr && use.in_triton != use.file) {
    const auto last = triton_series(use.triton_release()).last_ptxas;
    if (last && release > *last) return CompilerMismatch{Trouble::triton_refuses_it, use, *last};
  }
  const CudaVersion first = first_toolkit_for({ImageKind::cubin, platform.gpu, Suffix::none})
                                .value_or(earliest_driver_for(platform.gpu));
  // The driver compiles older PTX for a GPU that the compiler does not know.
  if (release < first && use.ptx_user == nullptr) {
    return CompilerMismatch{Trouble::gpu_is_newer, use, first};
  }
  const auto last = last_toolkit_major_for(platform.gpu);
  if (last && release.major > *last) {
    return CompilerMismatch{Trouble::gpu_was_dropped, use, {*last, 0}};
  }
  if (platform.driver && *platform.driver < use.driver_needed()) {
    return CompilerMismatch{Trouble::driver_is_older, use, *platform.driver};
  }
  return std::nullopt;
}

/// Whether the driver has to compile all that this file gets from NVRTC.
bool takes_only_ptx(const SurveyedFile& file, const Survey& survey) {
  constexpr std::string_view kOtherOutputs[] = {"nvrtcGetCUBIN", "nvrtcGetLTOIR", "nvrtcGetNVVM",
                                                "nvrtcGetOptiXIR"};
  if (!file.symbols || !file.symbols->needs("nvrtcGetPTX")) return false;
  const auto makes_cubins = [](const std::string& name) {
    return contains(lower(name), "nvjitlink");
  };
  // CuPy's main path looks the call for cubins up by name, in another module than the one that
  // links NVRTC.
  const auto gets_cubins = [&](const SurveyedFile& other) {
    const bool is_kin = &other == &file || (file.owner != nullptr && other.owner == file.owner);
    const auto imports = [&](std::string_view call) {
      return other.symbols && other.symbols->needs(call);
    };
    return is_kin && !other.compiler && (other.names_cubin_call || any(kOtherOutputs, imports));
  };
  return !any(file.linkage.needed, makes_cubins) && !any(survey.files, gets_cubins);
}

/// Whether Triton has this same ptxas under another name, and so speaks for both.
bool is_other_name_of_tritons(const SurveyedFile& compiler, const Survey& survey) {
  return !compiler.triton && any(survey.files, [&](const SurveyedFile& other) {
    return other.triton && other.size_bytes == compiler.size_bytes &&
           other.compiler->release == compiler.compiler->release;
  });
}

std::vector<CompilerUse> uses_of(const SurveyedFile& compiler, const Survey& survey) {
  if (is_other_name_of_tritons(compiler, survey)) return {};
  CompilerUse plain{&compiler};
  if (compiler.triton) {
    plain.in_triton = &compiler;
    if (compiler.triton->replacement != nullptr) plain.file = compiler.triton->replacement;
  }
  const auto leads_here = [&](const Need& need) {
    return need.copies.size() == 1 && need.copies[0] == &compiler;
  };
  std::vector<CompilerUse> uses;
  bool has_other_user = false;
  for (const SurveyedFile& user : survey.files) {
    if (!any(user.needs, leads_here)) continue;
    if (compiler.compiler->kind == Compiler::Kind::nvrtc && takes_only_ptx(user, survey)) {
      uses.emplace_back(plain).ptx_user = &user;
    } else {
      has_other_user = true;
    }
  }
  if (compiler.is_input && (has_other_user || uses.empty())) uses.push_back(plain);
  return uses;
}

bool is_idle_nvvm(const SurveyedFile& file, const Survey& survey) {
  return file.compiler->kind == Compiler::Kind::nvvm &&
         survey.in(file.environment, kIdleInstallersOfNvvm) != nullptr &&
         survey.in(file.environment, kUsersOfNvvm) == nullptr;
}

/// CuPy and Warp fall back to PTX for an older GPU, and PyTorch fails only in the operations that
/// it compiles. So a mismatch is certain to fail only where the user has no other way.
Diagnostic diagnostic_for(const CompilerMismatch& mismatch, const Survey& survey) {
  const CompilerUse& use = mismatch.use;
  const SurveyedFile* user = use.in_triton != nullptr ? use.in_triton : use.ptx_user;
  Diagnostic diagnostic{mismatch.trouble == Trouble::gpu_is_newer ? FindingId::compiler_too_old
                                                                  : FindingId::compiler_too_new,
                        user != nullptr ? Severity::error : Severity::warning, mismatch,
                        (user != nullptr ? user : use.file)->owner};
  if (is_idle_nvvm(*use.file, survey)) diagnostic.make_optional();
  return diagnostic;
}

}  // namespace

Diagnostics check_compilers(const Situation& situation) {
  const Survey& survey = situation.survey;
  // A toolkit holds NVRTC under several names, so a compiler is known by its folder and its
  // release.
  using Key = std::tuple<Trouble, Location, Compiler::Kind, CudaVersion, std::string>;
  std::map<Key, Diagnostic> by_compiler;
  for (const SurveyedFile& file : survey.files) {
    for (const CompilerUse& use :
         file.compiler ? uses_of(file, survey) : std::vector<CompilerUse>()) {
      for (std::size_t i = 0; i < situation.columns.size(); ++i) {
        const int major = situation.columns[i].platform.gpu.major;
        if (file.triton && (major < file.triton->first_major || major > file.triton->last_major)) {
          continue;
        }
        const auto own =
            mismatch_of(use, platform_for(file.location, situation.columns[i], survey));
        if (!own) continue;
        const Diagnostic fresh = diagnostic_for(*own, survey);
        const Key key{own->trouble, file.location.folder(), use.compiler().kind,
                      use.compiler().release,
                      fresh.package != nullptr ? fresh.package->normal_name : ""};
        Diagnostic& diagnostic = by_compiler.try_emplace(key, fresh).first->second;
        insert_sorted(diagnostic.columns, i);
        CudaVersion& wanted = diagnostic.problem.as<CompilerMismatch>()->wanted;
        wanted = own->trouble == Trouble::gpu_is_newer ? std::max(wanted, own->wanted)
                                                       : std::min(wanted, own->wanted);
      }
    }
  }
  Diagnostics found;
  for (auto& [key, diagnostic] : by_compiler) found.push_back(std::move(diagnostic));
  return found;
}

Diagnostics check_nvcc(const Survey& survey, const std::string& path, CudaVersion release) {
  std::map<int, const Distribution*> frameworks;
  for (const SurveyedFile& file : survey.files) {
    if (file.owner == nullptr || file.location.is_packed() || file.is_windows != kIsWindows ||
        !is_one_of(kExtensionBuilders, file.owner->normal_name)) {
      continue;
    }
    if (const auto major = cuda_major_in_package_name(file.owner->normal_name)) {
      frameworks.emplace(*major, file.owner);
    }
    for (const Need& need : file.needs) {
      if (const auto major = cuda_major_of(need.name)) frameworks.emplace(*major, file.owner);
    }
  }
  frameworks.erase(release.major);
  Diagnostics found;
  for (const auto& [major, framework] : frameworks) {
    found.push_back(
        {FindingId::nvcc_mismatch, Severity::note, NvccMismatch{path, release, major}, framework});
  }
  return found;
}

}  // namespace cuprobe
