// Finds the ptxas that Triton will use, and the libcuda that an image brings for itself.
#include <algorithm>
#include <string>
#include <string_view>

#include <cuprobe/package.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/location.hpp"
#include "tool/base/version.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/frameworks/triton.hpp"
#include "tool/inventory/inventory.hpp"
#include "tool/inventory/loader_view.hpp"
#include "tool/inventory/surveyor.hpp"

namespace cuprobe {

/// Whether a Triton carries this ptxas, or borrows it from its environment as conda's does.
bool Surveyor::is_tritons(const HostFile& ptxas) {
  if (any(kTritonPtxasPaths,
          [&](std::string_view own) { return contains(ptxas.location.path(), own); })) {
    return true;
  }
  LoaderView& view = view_of(ptxas);
  return any(index_.packages, [&](const Distribution& triton) {
    if (triton.kind != PackageKind::python || !is_one_of(kTritonNames, triton.normal_name)) {
      return false;
    }
    for (const std::string_view own : kTritonPtxasPaths) {
      if (const HostFile* file = view.file_at(triton.root + own)) {
        return file == &ptxas || view.file_at(triton.root + own + kSecondPtxasEnding) == &ptxas;
      }
    }
    return triton.environment != nullptr &&
           view.file_at(triton.environment->folder + "bin/ptxas") == &ptxas;
  });
}

void Surveyor::add_triton_use(const HostFile& host) {
  if (!is_tritons(host)) return;
  LoaderView& view = view_of(host);
  SurveyedFile& ptxas = surveyed(host);
  const bool is_carried =
      ptxas.owner != nullptr && is_one_of(kTritonNames, ptxas.owner->normal_name);
  const TritonSeries series = triton_series(is_carried ? ptxas.owner->release() : Version());
  TritonUse use;
  use.variable = kPtxasVariable;
  if (ends_with(host.location.name(), kSecondPtxasEnding)) {
    use.first_major = series.first_major_of_second_ptxas;
    use.variable = series.second_ptxas_variable;
  } else if (view.file_at(host.location + kSecondPtxasEnding) != nullptr) {
    use.last_major = series.first_major_of_second_ptxas - 1;
  }
  // A ptxas within the environment goes with it to any machine.
  const std::string here = environment_variable(use.variable.c_str()).value_or("");
  const bool travels =
      ptxas.environment != nullptr && Location(here).lies_in(ptxas.environment->folder);
  // Triton passes over a path that leads to no ptxas.
  const HostFile* chosen = view.file_at(view.variable(use.variable).value_or(travels ? here : ""));
  if (chosen != nullptr && chosen->compiler) use.replacement = &surveyed(*chosen);
  ptxas.triton = use;
}

/// The container runtime looks in one folder, and NGC's entry point in another.
void Surveyor::add_compat_library(const HostFile& host) {
  LoaderView& view = view_of(host);
  const auto holds_it = [&](std::string_view folder) {
    return view.file_at(cat(folder, '/', host.location.name())) == &host;
  };
  if (!view.is_image()) return;
  const std::string library_path = view.variable("LD_LIBRARY_PATH").value_or("");
  const bool is_on_path = !library_path.empty() && any(split(library_path, ':'), holds_it);
  if (!is_on_path && !holds_it("/usr/local/cuda/compat") &&
      !holds_it("/usr/local/cuda/compat/lib.real")) {
    return;
  }
  // Of its hard links, `libcuda.so.1` sorts before the name that has the driver's release.
  Version release(version_in_name(host.location.name()));
  for (const Link& link : inventory_.links) {
    if (link.original == host.location) {
      release = std::max(release, Version(version_in_name(link.location.name())));
    }
  }
  if (release.size() < 2) return;
  survey_.compat_libraries.push_back(
      {&surveyed(host), cuda_of_release(release[0]).value_or(newest_known_cuda()), is_on_path});
}

}  // namespace cuprobe
