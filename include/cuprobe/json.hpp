/// The command's JSON, written and read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/export.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// A whole `devices` document.
CUPROBE_API std::string to_json(const Machine& machine);
/// A whole `doctor` document.
CUPROBE_API std::string to_json(const Diagnosis& diagnosis);
/// One element of a `devices` document's "devices".
CUPROBE_API std::string to_json(const Device& device);
/// One element of a `scan` document's "files".
CUPROBE_API std::string to_json(const Binary& binary);
/// One element of a `check` document's "results", less the keys that name the file and the GPU.
CUPROBE_API std::string to_json(const Assessment& assessment);

/// The machines in saved `devices` or `doctor` documents. Fails if any document is damaged, and
/// passes over a node that printed none: read_saved_machines() tells of each node.
CUPROBE_API Result<std::vector<Machine>> machines_from_json(std::string_view text);

}  // namespace cuprobe
