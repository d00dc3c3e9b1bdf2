// Writes JSON's punctuation, and the keys of the records that several documents hold.
#include "core/json/writer.hpp"

#include <functional>
#include <optional>
#include <string_view>

#include <cuprobe/binary.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/verdict.hpp>

#include "core/json/fields.hpp"
#include "core/json/parser.hpp"

namespace cuprobe {

void JsonWriter::literal(std::string_view token) {
  if (!follows_key_ && depth_ > 0) {
    out_ << (is_first_ ? "\n" : ",\n") << std::string(2 * depth_, ' ');
  }
  out_ << token;
  is_first_ = follows_key_ = false;
}

void JsonWriter::text(std::string_view words) {
  literal(Json(words).dump(-1, ' ', true, Json::error_handler_t::replace));
}

void JsonWriter::number(double known) { literal(Json(known).dump()); }

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_ << ": ";
  follows_key_ = true;
  return *this;
}

void JsonWriter::open(char bracket) {
  literal({&bracket, 1});
  ++depth_;
  is_first_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (!is_first_) out_ << '\n' << std::string(2 * depth_, ' ');
  out_ << bracket;
  is_first_ = false;
}

void write_heading(JsonWriter& out, const char* kind) {
  out("schema", kJsonSchema);
  out("kind", kind);
}

void write_machine(JsonWriter& out, const char* kind, const Machine& machine) {
  write_heading(out, kind);
  out("driver", machine.driver);
  out("devices", machine.devices);
}

void write_fields(JsonWriter& out, const Device& device) {
  for_each_device_field(device, std::ref(out));
}

void write_fields(JsonWriter& out, const Driver& driver) {
  for_each_driver_field(driver, std::ref(out));
}

void write_fields(JsonWriter& out, const Finding& finding) {
  out("id", finding.id);
  out("severity", finding.severity);
  out("cause", finding.cause);
  out("evidence", finding.evidence);
  out("fix", finding.fix);
  out("command", finding.command);
  out("package", finding.package);
}

void write_causes(JsonWriter& out, const std::vector<Finding>& causes) {
  out.objects("causes", causes, [&](const Finding& cause) {
    write_fields(out, cause);
    out("affects", cause.affects);
  });
}

void write_fields(JsonWriter& out, const Error& error) {
  out("path", error.path);
  out("cause", error.cause);
}

void write_fields(JsonWriter& out, const TargetSize& size) {
  out("target", size.target);
  out("images", size.images);
  out("stored_bytes", size.stored_bytes);
  out("expanded_bytes", size.expanded_bytes);
}

void write_fields(JsonWriter& out, const Binary& binary) {
  const Summary summary = summarize(binary);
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
}

void write_fields(JsonWriter& out, const UnitCounts& units) {
  out("native", units.native);
  out("jit", units.jit);
  out("fails", units.fails);
  out("unknown", units.unknown);
}

void write_fields(JsonWriter& out, const BuildFlags& flags) {
  out("nvcc", flags.nvcc);
  out("cmake", flags.cmake);
  out("torch", flags.torch);
  out("toolkit", flags.toolkit);
}

void write_fields(JsonWriter& out, const Fix& fix) {
  out("text", fix.text);
  out("add", fix.add);
}

void write_fields(JsonWriter& out, const Assessment& assessment) {
  out("verdict", assessment.verdict);
  out("passed", assessment.passed);
  out("undecided", assessment.undecided);
  out("reason", assessment.reason);
  out("selected", assessment.selected);
  out("units", assessment.units);
  out("general", assessment.general);
  out("missing_kernels", assessment.missing_kernels);
  out("cuda_error", assessment.cuda_error);
  out("oldest_driver", assessment.oldest_driver);
  out("fix", assessment.fix);
}

void write_fields(JsonWriter& out, const Confirmation& confirmation) {
  out("units", confirmation.units);
  out("agreed", confirmation.agreed);
  out("settled", confirmation.settled);
  out("disagreed", confirmation.disagreed);
  out("disagreements", confirmation.disagreements);
  out("unconfirmed", confirmation.unconfirmed);
}

}  // namespace cuprobe
