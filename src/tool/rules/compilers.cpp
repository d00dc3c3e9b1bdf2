// The compilers that make code while a program runs, against the GPUs and drivers.
#include "tool/rules/findings.hpp"

namespace cuprobe {
namespace {

using CompilerKind = Compiler::Kind;
using TritonRelease = MajorMinor<Distribution>;

enum class Trouble { gpu_is_newer, gpu_was_dropped, driver_is_older, triton_refuses_it };

/// One compiler with one kind of trouble.
struct Case {
  Trouble trouble = Trouble::gpu_is_newer;
  CudaVersion wanted;                       ///< The toolkit that would do, or the last of them.
  const SurveyedFile* file = nullptr;       ///< The compiler.
  const SurveyedFile* in_triton = nullptr;  ///< Triton's own ptxas, which `file` is or replaces.
  const SurveyedFile* ptx_user = nullptr;   ///< A file that takes nothing but PTX from it.
  Words gpus{};
  Words drivers{};  ///< Those that refuse what it writes.
  std::set<std::string> subjects{};

  const Compiler& compiler() const { return *file->compiler; }
  const SurveyedFile& user() const {
    return in_triton != nullptr ? *in_triton : ptx_user != nullptr ? *ptx_user : *file;
  }
  bool writes_ptx() const { return compiler().kind == CompilerKind::nvvm || ptx_user != nullptr; }
  /// A cubin loads on any driver of its major version.
  CudaVersion driver_needed() const {
    return writes_ptx() ? first_driver_for_ptx_of(compiler().release)
                        : CudaVersion{compiler().release.major, 0};
  }
  TritonRelease triton() const {
    return in_triton->owner != nullptr ? in_triton->owner->release() : TritonRelease{};
  }
};

/// Triton must know the PTX version of its ptxas. Empty where it takes the newest.
std::optional<CudaVersion> last_ptxas_for(TritonRelease triton) {
  if (triton == TritonRelease{3, 2}) return CudaVersion{12, 6};
  if (triton >= TritonRelease{3, 1} && triton <= TritonRelease{3, 4}) return CudaVersion{12, 9};
  return std::nullopt;
}

std::optional<std::pair<Trouble, CudaVersion>> trouble_of(const Case& use,
                                                          const Platform& platform) {
  const CudaVersion release = use.compiler().release;
  if (use.in_triton != nullptr && use.in_triton != use.file) {
    const auto last = last_ptxas_for(use.triton());
    if (last && release > *last) return {{Trouble::triton_refuses_it, *last}};
  }
  const CudaVersion first = first_toolkit_for({ImageKind::cubin, platform.gpu, Suffix::none})
                                .value_or(earliest_driver_for(platform.gpu));
  // The driver compiles older PTX for a GPU that the compiler does not know.
  if (release < first && use.ptx_user == nullptr) return {{Trouble::gpu_is_newer, first}};
  const auto last = last_toolkit_major_for(platform.gpu);
  if (last && release.major > *last) return {{Trouble::gpu_was_dropped, {*last, 0}}};
  if (platform.driver && *platform.driver < use.driver_needed())
    return {{Trouble::driver_is_older, *platform.driver}};
  return std::nullopt;
}

/// JAX and TensorFlow install NVVM only because it shares a wheel with ptxas.
bool is_unused(const SurveyedFile& file, const Survey& survey) {
  return file.compiler->kind == CompilerKind::nvvm && file.owner != nullptr &&
         survey.beside(*file.owner, "jaxlib tensorflow*") != nullptr &&
         survey.beside(*file.owner, "numba*") == nullptr;
}

std::string name_of_compiler(const Case& each) {
  const Compiler& compiler = each.compiler();
  const std::string release = cat(compiler.release, '.', compiler.build);
  if (each.in_triton != nullptr) return "Triton's ptxas " + release;
  const std::string name =
      cat(compiler.kind == CompilerKind::unnamed ? "The CUDA compiler" : to_string(compiler.kind),
          ' ', release);
  if (each.ptx_user != nullptr)
    return cat(name, ", from which ", each.ptx_user->owner_title(), " takes only PTX,");
  return compiler.is_static ? cat(name, " within ", each.file->owner_title()) : name;
}

std::string toolkit_for(const Case& each) {
  if (each.trouble == Trouble::gpu_is_newer) return cat("CUDA ", each.wanted, " or later");
  if (each.trouble == Trouble::driver_is_older && each.writes_ptx())
    return cat("CUDA ", each.wanted, " or earlier");
  return cat("CUDA ", each.wanted.major);
}

void advise_on_triton(const Case& each, Fault& fault) {
  constexpr CudaVersion kLastOfCuda12{12, 9};
  const std::string& variable = each.in_triton->triton->variable;
  const bool is_newer = each.trouble == Trouble::gpu_is_newer;
  if (each.trouble == Trouble::triton_refuses_it) {
    fault.fix =
        cat("Unset ", variable, ", or give it the ptxas of CUDA ", each.wanted, " or earlier");
    if (!contains(variable, "-") && !each.file->in_image) fault.command = "unset " + variable;
  } else if (is_newer && (each.triton() < TritonRelease{3, 4} ||
                          (last_ptxas_for(each.triton()) && each.wanted > kLastOfCuda12))) {
    fault.fix =
        "Upgrade Triton, with the PyTorch that pins it: no other ptxas is known to mend this "
        "release";
  } else if (is_newer && each.wanted <= kLastOfCuda12) {
    const Distribution& triton = *each.in_triton->owner;
    fault.fix = cat("Give Triton the ptxas of CUDA ", kLastOfCuda12, ", through ", variable);
    const std::string ptxas = canonical_folder(triton.root).text() + "nvidia/cuda_nvcc/bin/ptxas";
    fault.command = both(triton.prefix,
                         pip_command(triton.prefix, "install", {"nvidia-cuda-nvcc-cu12==12.9.*"}),
                         cat("export ", variable, '=', shell_word(ptxas)));
  } else {
    fault.fix = cat("Give Triton the ptxas of ", toolkit_for(each), ", through ", variable);
  }
}

void advise_on_compiler(const Case& each, const Survey& survey, Fault& fault) {
  const Compiler& compiler = each.compiler();
  const Distribution* owner = each.file->owner;
  if (compiler.is_static) {
    fault.fix = cat("Use a build of ", each.file->owner_title(), " for ", toolkit_for(each));
    return;
  }
  const bool has_own_wheel = owner != nullptr && owner->kind == PackageKind::python &&
                             starts_with(owner->normal_name, "nvidia-");
  // Going past a pin would break the package that has it.
  if (!has_own_wheel || each.wanted.major != compiler.release.major ||
      !pinned_version(owner->normal_name, *owner, survey).empty()) {
    fault.fix = cat("Use the ", compiler.kind, " of ", toolkit_for(each),
                    ", with builds of its users for that CUDA");
    return;
  }
  const std::string wanted =
      owner->normal_name + (each.trouble == Trouble::gpu_is_newer ? cat(">=", each.wanted)
                                                                  : cat("==", each.wanted, ".*"));
  fault.fix = "Install " + wanted;
  fault.command = pip_command(owner->prefix, "install", {wanted});
}

Fault fault_for(const Case& each, const Survey& survey) {
  const bool is_triton = each.in_triton != nullptr;
  const std::string gpus = first_few(each.gpus);
  Fault fault{{each.trouble == Trouble::gpu_is_newer ? "compiler_too_old" : "compiler_too_new",
               is_triton ? Severity::error : Severity::warning, name_of_compiler(each),
               each.file->description(), ""},
              each.user().owner};
  fault.subjects = each.subjects;

  switch (each.trouble) {
    case Trouble::gpu_is_newer: fault.cause += " does not know the " + gpus; break;
    case Trouble::gpu_was_dropped: fault.cause += " no longer knows the " + gpus; break;
    case Trouble::triton_refuses_it:
      fault.cause += cat(" is too new for ", each.in_triton->owner_title());
      break;
    case Trouble::driver_is_older:
      fault.cause += cat(" writes ", each.writes_ptx() ? "PTX" : "code", " that the driver for ",
                         first_few(each.drivers), " refuses");
  }
  if (is_unused(*each.file, survey)) {
    fault.severity = Severity::note;
    fault.cause += ", but no package here is known to use it.";
  } else if (each.ptx_user != nullptr && each.trouble == Trouble::driver_is_older) {
    fault.severity = Severity::error;
    fault.cause += ", so its kernels will fail with error 222.";
  } else if (!is_triton) {
    fault.cause += ", so kernels that are compiled at run time may fail.";
  } else {
    // Triton may pick its other ptxas for the other GPUs.
    fault.cause += cat(", so no Triton kernel will run",
                       each.trouble == Trouble::driver_is_older ? " on the " + gpus : "", '.');
  }
  is_triton ? advise_on_triton(each, fault) : advise_on_compiler(each, survey, fault);
  if (each.trouble == Trouble::driver_is_older)
    fault.fix += cat("; or update the driver to ", driver_name(each.driver_needed()), " or later");
  fault.fix += '.';
  return fault;
}

/// Whether the driver has to compile all that this file gets from NVRTC.
bool takes_only_ptx(const SurveyedFile& file, const Survey& survey) {
  // CuPy's main path looks the call for cubins up by name, in another module than the one that
  // links NVRTC.
  const auto looks_up_cubin_call = [&](const SurveyedFile& other) {
    const bool is_kin = &other == &file || (file.owner != nullptr && other.owner == file.owner);
    return is_kin && other.names_cubin_call && !other.compiler;
  };
  constexpr std::string_view kOtherOutputs[] = {"nvrtcGetCUBIN", "nvrtcGetLTOIR", "nvrtcGetNVVM",
                                                "nvrtcGetOptiXIR"};
  const auto makes_cubins = [](const std::string& name) {
    return contains(lower(name), "nvjitlink");
  };
  return file.symbols && file.symbols->needs("nvrtcGetPTX") &&
         !any(survey.files, looks_up_cubin_call) && !any(file.linkage.needed, makes_cubins) &&
         !any(kOtherOutputs, [&](std::string_view call) { return file.symbols->needs(call); });
}

/// Each compiler as it is used, without a trouble yet.
std::vector<Case> uses_of_compilers(const Survey& survey) {
  std::vector<Case> uses;
  for (const SurveyedFile& file : survey.files) {
    if (!file.compiler) continue;
    Case use;
    use.file =
        file.triton && file.triton->replacement != nullptr ? file.triton->replacement : &file;
    if (file.triton) use.in_triton = &file;
    const auto leads_here = [&](const Need& need) {
      return need.copies.size() == 1 && need.copies[0] == &file;
    };
    bool has_other_user = false;
    const std::size_t before = uses.size();
    for (const SurveyedFile& user : survey.files) {
      if (!any(user.needs, leads_here)) continue;
      if (file.compiler->kind == CompilerKind::nvrtc && takes_only_ptx(user, survey)) {
        uses.emplace_back(use).ptx_user = &user;
      } else {
        has_other_user = true;
      }
    }
    if (file.is_input && (has_other_user || uses.size() == before)) uses.push_back(use);
  }
  return uses;
}

}  // namespace

void check_compilers(const Survey& survey, const Columns& columns, Faults& faults) {
  // A toolkit holds NVRTC under several names.
  std::map<std::tuple<Trouble, Location, std::string>, Case> cases;
  for (const Case& use : uses_of_compilers(survey)) {
    const SurveyedFile& own = use.in_triton != nullptr ? *use.in_triton : *use.file;
    for (const Column& column : columns) {
      const int major = column.platform.gpu.major;
      if (own.triton && (major < own.triton->first_major || major > own.triton->last_major))
        continue;
      const auto found = trouble_of(use, platform_for(own.location, column, survey));
      if (!found) continue;
      const auto [trouble, wanted] = *found;
      Case& each = cases.try_emplace({trouble, own.location.folder(), name_of_compiler(use)}, use)
                       .first->second;
      each.trouble = trouble;
      if (each.gpus.empty() ||
          (trouble == Trouble::gpu_is_newer ? wanted > each.wanted : wanted < each.wanted))
        each.wanted = wanted;
      insert_sorted(each.gpus, column.label);
      each.subjects.insert(subject_of(column));
      if (trouble == Trouble::driver_is_older) insert_sorted(each.drivers, driver_name(wanted));
    }
  }
  for (const auto& [key, each] : cases) faults.push_back(fault_for(each, survey));
}

void check_nvcc(const Survey& survey, const std::string& path, CudaVersion release,
                Faults& faults) {
  constexpr std::string_view kBuildingOnes[] = {"torch", "pytorch", "libtorch", "paddlepaddle-gpu"};
  constexpr std::string_view kNamedForTheirCuda[] = {"cupy-cuda", "jax-cuda"};
  std::map<int, const Distribution*> frameworks;
  for (const SurveyedFile& file : survey.files) {
    if (file.owner == nullptr || file.location.is_packed() || file.is_windows != kIsWindows)
      continue;
    for (const std::string_view prefix : kNamedForTheirCuda) {
      std::string_view rest = file.owner->normal_name;
      const auto major = consume(rest, prefix) ? parse_number(rest.substr(0, 2)) : std::nullopt;
      if (major) frameworks.emplace(*major, file.owner);
    }
    if (!includes(kBuildingOnes, file.owner->normal_name)) continue;
    for (const Need& need : file.needs) {
      if (const auto major = cuda_major_of(need.name)) frameworks.emplace(*major, file.owner);
    }
  }
  frameworks.erase(release.major);
  for (const auto& [major, framework] : frameworks) {
    faults.push_back(Fault{
        {"nvcc_mismatch", Severity::note,
         cat("The nvcc on the PATH is of CUDA ", release, ", and ", framework->title(),
             " is built for CUDA ", major, ", so extensions that are built here will not fit it."),
         path,
         cat("To build extensions, put a CUDA ", major,
             " toolkit on the PATH, and in CUDA_HOME.")}});
  }
}

}  // namespace cuprobe
