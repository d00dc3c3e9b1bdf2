// Which libcuda was loaded, and what it hides.
#include "core/base/text.hpp"
#include "core/doctor/rules.hpp"

namespace cuprobe {
namespace {

using Kind = LibcudaFile::Kind;

struct Unusable {
  Kind kind;
  const char* id;
  const char* cause;
};

constexpr Unusable kUnusable[] = {
    {Kind::stub, to_string(FindingId::libcuda_stub),
     "The toolkit's link-time stub is loaded in place of the driver."},
    {Kind::empty, to_string(FindingId::libcuda_empty),
     "libcuda is an empty file, such as a mount point saved into an image."},
    {Kind::other_processor, to_string(FindingId::libcuda_wrong_architecture),
     "libcuda was built for another processor."},
};

std::string removal_of(const LibcudaCopy& copy) {
  if (copy.source == DriverSource::explicit_path) return "Unset CUPROBE_LIBCUDA";
  if (!kIsLinux) return "Remove " + copy.file.path;
  if (copy.via == Via::library_path) {
    return cat("Take ", folder_of(copy.file.path), " out of LD_LIBRARY_PATH");
  }
  return cat("Remove ", copy.file.path, " from the loader's path and run ldconfig");
}

std::string remove_it(const LibcudaCopy& used, const std::vector<LibcudaCopy>& others) {
  const LibcudaCopy* driver =
      find_first(others, [](const LibcudaCopy& c) { return c.file.kind == Kind::driver; });
  if (driver != nullptr) return cat(removal_of(used), ", so that ", driver->file.path, " is used.");
  return removal_of(used) + ". No real driver was found behind it, so install one too.";
}

void check_compat(const Facts& facts, const LibcudaCopy& used, Findings& findings) {
  const auto& kernel = facts.system.module_release;
  const auto branch = branch_of(kernel);
  const auto own_branch = branch_of(used.file.release);
  const std::vector<int>& accepted = used.file.compat_branches;
  // Outside a compat folder, only its release tells a compat library from an ordinary driver.
  const bool is_packaged = used.file.kind == Kind::compat;
  const bool outdated = is_packaged && branch && own_branch &&
                        parse_dotted(*used.file.release) < parse_dotted(*kernel);
  const bool unlisted =
      branch && branch != own_branch && !accepted.empty() && !includes(accepted, *branch);
  const std::string evidence =
      cat(used, accepted.empty() ? "" : " accepts the branches " + join(accepted),
          kernel ? "; the kernel module is " + *kernel : "");
  if (outdated || unlisted) {
    findings.push_back({to_string(FindingId::compat_mismatch),
                        is_ready(facts) ? Severity::warning : Severity::error,
                        outdated
                            ? "A forward-compatibility libcuda is older than the kernel module."
                            : "libcuda's forward compatibility does not cover this kernel module.",
                        evidence,
                        (is_packaged ? "" : "After a driver upgrade, reboot. Otherwise: ") +
                            remove_it(used, facts.library.others)});
  } else if (is_packaged || (is_ready(facts) && branch && own_branch > branch)) {
    findings.push_back(
        {to_string(FindingId::compat_in_use), Severity::note,
         "A forward-compatibility libcuda is in use.", evidence,
         "It serves data-centre GPUs only. Remove it once the host's driver is as new."});
  }
}

/// WSL's own libcuda lies in /usr/lib/wsl. A container has it mounted where a Linux driver's would
/// be, and there only a release in its name gives a Linux driver away.
bool is_linux_driver_on_wsl(const Facts& facts, const LibcudaCopy& used) {
  if (!facts.system.wsl || contains(used.file.real_path, "/usr/lib/wsl/")) return false;
  return !facts.system.container_sign || used.file.release;
}

void check_unversioned(const LibraryFacts& library, Findings& findings) {
  if (!library.unversioned || library.unversioned->file.kind != Kind::stub) return;
  const LibcudaCopy& stub = *library.unversioned;
  if (library.used && library.used->file.real_path == stub.file.real_path) return;
  findings.push_back(
      {to_string(FindingId::libcuda_stub_unversioned), Severity::warning,
       "The name libcuda.so leads to the toolkit's stub, so a program that opens it by "
       "that name gets error 34.",
       to_string(stub),
       removal_of(stub) + ". Only the linker needs it, through -L or LIBRARY_PATH."});
}

}  // namespace

std::optional<int> branch_of(const std::optional<std::string>& release) {
  std::string_view text = release ? std::string_view(*release) : "";
  return consume_number(text);
}

void check_library(const Facts& facts, Findings& findings) {
  check_unversioned(facts.library, findings);
  if (!facts.library.used) return;
  const Driver& driver = facts.machine.driver;
  const LibcudaCopy& used = *facts.library.used;
  const std::vector<LibcudaCopy>& others = facts.library.others;
  if (driver.state == DriverState::stub || driver.state == DriverState::unloadable) {
    const Unusable* row = find_with(kUnusable, &Unusable::kind, used.file.kind);
    findings.push_back({row != nullptr ? row->id : to_string(FindingId::libcuda_unloadable),
                        Severity::error, row != nullptr ? row->cause : "libcuda cannot be loaded.",
                        row != nullptr ? to_string(used) : cat(driver.reason, "; it is ", used),
                        remove_it(used, others)});
  } else if (driver.cuda_error == status::NO_DEVICE && is_linux_driver_on_wsl(facts, used) &&
             !mask_hides_all(facts)) {
    findings.push_back(
        {to_string(FindingId::wsl_driver_shadowed), Severity::error,
         "On WSL, a Linux driver package probably hides the libcuda that Windows provides.",
         to_string(used), "Uninstall the Linux driver, so that /usr/lib/wsl/lib is used."});
  } else {
    check_compat(facts, used, findings);
  }
  if (driver.source == DriverSource::known_place && driver.state != DriverState::unloadable) {
    findings.push_back({to_string(FindingId::libcuda_not_on_path), Severity::warning,
                        "The system loader does not find libcuda, so programs may miss it.",
                        to_string(used),
                        cat("Add ", folder_of(used.file.path), " to LD_LIBRARY_PATH.")});
  }
  if (!others.empty()) {
    findings.push_back({to_string(FindingId::libcuda_shadowed), Severity::note,
                        "There is more than one libcuda.", cat(used, " shadows ", join(others)),
                        "Keep the one that matches the kernel module."});
  }
  if (is_ready(facts) && !facts.library.has_jit_compiler && !facts.system.wsl) {
    findings.push_back(
        {to_string(FindingId::jit_compiler_missing), Severity::warning,
         "The PTX compiler is missing, so code that needs a JIT fails with error 221.",
         "libnvidia-ptxjitcompiler.so.1 is neither beside libcuda nor on the loader's path",
         "Install it from the same driver release, or mount it into the container."});
  }
}

}  // namespace cuprobe
