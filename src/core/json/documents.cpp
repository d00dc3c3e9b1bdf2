// The `devices`, `doctor` and `gpus` documents, and the elements of the other documents.
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/verdict.hpp>

#include "core/json/writer.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

template <class Record>
std::string json_of(const Record& record) {
  return json_object([&](JsonWriter& out) { write_fields(out, record); });
}

}  // namespace

std::string to_json(const Device& device) { return json_of(device); }
std::string to_json(const Binary& binary) { return json_of(binary); }
std::string to_json(const Assessment& assessment) { return json_of(assessment); }

std::string to_json(const Machine& machine) {
  return json_object([&](JsonWriter& out) { write_machine(out, "devices", machine); });
}

std::string to_json(const Diagnosis& diagnosis) {
  return json_object([&](JsonWriter& out) {
    write_machine(out, "doctor", diagnosis.machine);
    out("usable", diagnosis.usable);
    out("passed", diagnosis.passed);
    write_causes(out, diagnosis.causes);
    out("findings", diagnosis.findings);
    out("errors", diagnosis.errors);
  });
}

std::string to_json(const std::vector<Architecture>& architectures) {
  return json_object([&](JsonWriter& out) {
    write_heading(out, "gpus");
    out.objects("architectures", architectures, [&](const Architecture& known) {
      out("gpu", sm_name(known.compute_capability));
      out("compute_capability", known.compute_capability);
      out("name", known.name);
      out("first_driver", known.first_driver);
      out("products", known.products);
    });
  });
}

}  // namespace cuprobe
