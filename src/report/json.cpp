#include "support/json.hpp"

#include <cuprobe/json.hpp>
#include <cuprobe/summary.hpp>

#include "report/fields.hpp"
#include "report/one_line.hpp"

namespace cuprobe {
namespace {

template <class T, class = void>
constexpr bool kHasName = false;
template <class T>
constexpr bool kHasName<T, std::void_t<decltype(to_string(std::declval<T>()))>> = true;

/// Versions, targets and enumerators are written by name, and what is not known as null.
template <class T>
Json value(const T& known) {
  if constexpr (kHasName<T>) {
    return to_string(known);
  } else {
    return known;
  }
}
Json value(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json value(const Device& device);
Json value(const Finding& finding);
Json value(const Error& error);
Json value(const TargetSize& size);
Json value(const BuildFlags& flags);
Json value(const Fix& fix);

template <class T>
Json value(const std::vector<T>& list) {
  Json out = Json::array();
  for (const T& element : list) out.push_back(value(element));
  return out;
}

template <class T>
Json value(const std::optional<T>& maybe) {
  return maybe ? value(*maybe) : Json();
}

/// Builds an object, in the order of the calls.
struct Object {
  Json json = Json::object();

  template <class T>
  Object& operator()(const char* key, const T& field) {
    json[key] = value(field);
    return *this;
  }
};

Json value(const Device& device) {
  Object out;
  for_each_device_field(device, std::ref(out));
  return out.json;
}

Json value(const Finding& finding) {
  return Object()("id", finding.id)("severity", finding.severity)("cause", finding.cause)(
             "evidence", finding.evidence)("fix", finding.fix)
      .json;
}

Json value(const Error& error) { return Object()("path", error.path)("cause", error.cause).json; }

Json value(const TargetSize& size) {
  return Object()("target", size.target)("images", size.images)("stored_bytes", size.stored_bytes)(
             "expanded_bytes", size.expanded_bytes)
      .json;
}

Json value(const BuildFlags& flags) {
  return Object()("nvcc", flags.nvcc)("cmake", flags.cmake)("torch", flags.torch)("toolkit",
                                                                                  flags.toolkit)
      .json;
}

Json value(const Fix& fix) { return Object()("text", fix.text)("add", fix.add).json; }

Object document(const std::string& kind, const Machine& machine) {
  Object driver;
  for_each_driver_field(machine.driver, std::ref(driver));
  Object out;
  out("schema", kJsonSchema)("kind", kind);
  out.json["driver"] = std::move(driver.json);
  out("devices", machine.devices);
  return out;
}

/// ASCII only, so that no name from a file can steer a terminal or make the text invalid.
std::string text_of(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const Machine& machine) { return text_of(document("devices", machine).json); }

std::string to_one_line(const Machine& machine) {
  return text_of(document("devices", machine).json, -1);
}

std::string to_json(const Diagnosis& diagnosis) {
  Object out = document("doctor", diagnosis.machine);
  out("usable", diagnosis.usable);
  out("findings", diagnosis.findings);
  out("errors", diagnosis.errors);
  return text_of(out.json);
}

std::string to_json(const Device& device) { return text_of(value(device)); }

std::string to_json(const Binary& binary) {
  const Summary summary = summarize(binary);
  Object out;
  out("path", binary.path);
  out("format", binary.format);
  out("containers", summary.containers);
  out("images", summary.images);
  out("cubin", summary.cubin);
  out("ptx", summary.ptx);
  out("lto", summary.lto);
  out("unknown", summary.unknown);
  out("toolkits", summary.toolkits);
  out("toolkits_sampled", summary.toolkits_sampled);
  out("ptx_versions", summary.ptx_versions);
  out("compression", summary.compression);
  out("sizes", summary.sizes);
  out("runtime_compilers", summary.runtime_compilers);
  return text_of(out.json);
}

std::string to_json(const Assessment& assessment) {
  const UnitCounts& units = assessment.units;
  Object out;
  out("verdict", assessment.verdict);
  out("passed", assessment.passed);
  out("undecided", assessment.undecided);
  out("reason", assessment.reason);
  out("selected", assessment.selected);
  out.json["units"] = Object()("native", units.native)("jit", units.jit)("fails", units.fails)(
                          "unknown", units.unknown)
                          .json;
  out("general", assessment.general);
  out("missing_kernels", assessment.missing_kernels);
  out("cuda_error", assessment.cuda_error);
  out("oldest_driver", assessment.oldest_driver);
  out("fix", assessment.fix);
  return text_of(out.json);
}

}  // namespace cuprobe
