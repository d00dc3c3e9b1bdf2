// The JSON of the answers that no command prints. The C API's records are read by these keys, which
// cuprobe.h lists.
#pragma once

#include <string>
#include <vector>

#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/cuprobe.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/process.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/saved.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/version.hpp>

namespace cuprobe {

std::string to_json(const IsolatedProbe& probed);
std::string to_json(const BackendSelection& selection);
std::string to_json(const Confirmation& confirmation);
std::string to_json(const DetailedAssessment& detail);
std::string to_json(const ProcessAssessment& process);
std::string to_json(const std::vector<Result<Binary>>& modules);
std::string to_json(const std::vector<Dependency>& dependencies);
std::string to_json(const SavedMachines& saved);
std::string to_json(const std::vector<NamedGpu>& gpus);
std::string to_json(const std::vector<CudaVersion>& drivers);
/// Every container, image and kernel, which to_json() only sums up.
std::string contents_to_json(const Binary& binary);

}  // namespace cuprobe
