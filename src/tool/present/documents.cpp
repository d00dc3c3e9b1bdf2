// The `scan`, `check` and `run` documents.
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/baseline.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/check.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/package.hpp>
#include <cuprobe/run.hpp>
#include <cuprobe/scan.hpp>
#include <cuprobe/survey.hpp>
#include <cuprobe/survey_json.hpp>
#include <cuprobe/version.hpp>

#include "core/base/demangle.hpp"
#include "core/json/writer.hpp"
#include "core/nvidia/releases.hpp"
#include "tool/rules/coverage.hpp"

namespace cuprobe {
namespace {

template <class Fill>
void write_document(std::ostream& stream, const char* kind, Fill fill) {
  JsonWriter out(stream);
  out.object([&] {
    write_heading(out, kind);
    fill(out);
  });
  stream << '\n';
}

/// The keys that `scan` and `check` share, less "errors".
void write_remarks(JsonWriter& out, const Remarks& remarks) {
  out("files_without_code", remarks.files_without_code);
  out("runtime_compilers", remarks.runtime_compilers);
  out.objects("not_found", remarks.not_found, [&](const Dependency& dependency) {
    out("name", dependency.name);
    out("needed_by", dependency.needed_by);
  });
  out.objects("excluded", remarks.excluded, [&](const Exclusion& exclusion) {
    out.key("glob").text(exclusion.glob);
    out("files", exclusion.files);
    out("folders", exclusion.folders);
  });
  out("unread_data", remarks.unread_data);
  out.objects("images", remarks.images, [&](const ListedImage& image) {
    out("path", image.path);
    out("name", image.name);
    out("platform", image.platform);
  });
  out("notes", remarks.notes);
}

void write_listed_image(JsonWriter& out, const Container& container, const Image& image) {
  out("container_offset", container.offset);
  out("member", container.member);
  out("role", container.role);
  out("target", image.target);
  out("has_code", image.has_code);
  out("compression", image.compression);
  out("ptx_version", image.ptx_version);
  out("toolkit", image.toolkit);
  out("stored_bytes", image.stored_bytes);
  out("expanded_bytes", image.expanded_bytes);
}

void write_scanned(JsonWriter& out, const Binary& binary, const ScanListing& listing) {
  write_fields(out, binary);
  out.key("coverage").object([&] {
    for (const Coverage& entry : coverage_of(binary)) {
      std::vector<std::string> gpus;
      for (const Architecture& gpu : entry.gpus) gpus.push_back(sm_name(gpu.compute_capability));
      out(to_string(entry.verdict), gpus);
    }
  });
  if (listing.images) {
    out.key("image_list").list([&] {
      for (const Container& container : binary.containers) {
        for (const Image& image : container.images) {
          out.object([&] { write_listed_image(out, container, image); });
        }
      }
    });
  }
  if (!listing.kernels) return;
  out.objects("kernels", kernels_by_size(binary), [&](const KernelSize& kernel) {
    out.key("name").text(demangle(kernel.mangled_name));
    out.key("mangled_name").text(kernel.mangled_name);
    out("size_bytes", kernel.size_bytes);
    out("images", kernel.images);
  });
}

void write_column(JsonWriter& out, const Column& column, std::optional<CudaVersion> driver) {
  out("gpu", sm_name(column.platform.gpu));
  out("label", column.label);
  out("gpu_count", column.gpu_count);
  out("driver", driver);
  out("driver_assumed", !column.platform.driver);
}

void write_result(JsonWriter& out, const CheckedFile& file, std::size_t column,
                  const CheckReport& report) {
  const FileOutcome& outcome = file.outcomes[column];
  out("path", file.path);
  write_column(out, report.columns[column], outcome.driver);
  write_fields(out, outcome.assessment);
  out("cause", outcome.cause);
  out("jit_ptx_bytes", outcome.jit_ptx_bytes);
  out("package", file.package ? report.packages[*file.package].package.name : "");
  if (outcome.confirmation) out("confirmation", *outcome.confirmation);
}

void write_result(JsonWriter& out, const CheckedPackage& checked, std::size_t column,
                  const CheckReport& report) {
  const Package& package = checked.package;
  const PackageOutcome& outcome = checked.outcomes[column];
  const auto write_paths = [&](const char* key, const std::vector<std::size_t>& files) {
    out.key(key).list([&] {
      for (const std::size_t file : files) out.value(report.files[file].path_in_package);
    });
  };
  out("name", package.name);
  out("version", package.version);
  out("kind", package.kind);
  out("location", package.location);
  out("installed", package.installed);
  write_column(out, report.columns[column], outcome.driver);
  out("verdict", outcome.verdict);
  out("passed", outcome.passed);
  out("reason", outcome.reason);
  out("cause", outcome.cause);
  write_paths("unavailable", outcome.unavailable);
  write_paths("at_fault", outcome.at_fault);
  out("jit_ptx_bytes", outcome.jit_ptx_bytes);
  out("oldest_driver", outcome.oldest_driver);
  out.key("fix");
  if (!outcome.fix) return out.value("");
  out.object([&] {
    write_fields(out, *outcome.fix);
    out("command", outcome.command);
  });
}

/// An object for each of the files or packages on each column.
template <class Checked>
void write_results(JsonWriter& out, const char* key, const std::vector<Checked>& all,
                   const CheckReport& report) {
  out.key(key).list([&] {
    for (const Checked& each : all) {
      for (std::size_t i = 0; i < each.outcomes.size(); ++i) {
        out.object([&] { write_result(out, each, i, report); });
      }
    }
  });
}

void write_comparison(JsonWriter& out, const Comparison& comparison,
                      const std::vector<Column>& columns) {
  out.objects("regressions", comparison.regressions, [&](const Regression& regression) {
    const Column* column = regression.column ? &columns[*regression.column] : nullptr;
    out("subject", regression.subject);
    out("gpu", column != nullptr ? sm_name(column->platform.gpu) : "");
    out("label", column != nullptr ? column->label : "");
    out("change", regression.change);
    out("undecided", regression.undecided);
  });
  out.objects("sizes", comparison.sizes, [&](const SizeChange& size) {
    out("target", size.target);
    out("bytes_before", size.bytes_before);
    out("bytes_now", size.bytes_now);
  });
}

void write_cause(JsonWriter& out, const LoadCause& cause) {
  out("reason", cause.reason);
  out("fix", cause.fix);
}

void write_loaded(JsonWriter& out, const LoadedCode& code) {
  constexpr double kMicroseconds = 1000;
  out("path", code.path);
  out("caller", code.caller);
  out("package", code.package);
  out("package_version", code.package_version);
  out("served_library", code.is_served_library);
  write_fields(out, code.loads);
  out("jit_ms", std::round(code.jit_ms * kMicroseconds) / kMicroseconds);
  out.key("jit_cause");
  code.jit_cause ? out.object([&] { write_cause(out, *code.jit_cause); }) : out.value("");
  out("unknown_cause", code.unknown_cause);
  out.key("failed_kernels").list([&] {
    for (const LoadFailure& failure : code.failures) {
      for (const std::string& name : failure.kernels) {
        out.object([&] {
          out("name", demangle(name));
          out("mangled_name", name);
          out("cuda_error", failure.cuda_error);
        });
      }
    }
  });
  out.objects("failures", code.failures, [&](const LoadFailure& failure) {
    out("cuda_error", failure.cuda_error);
    write_cause(out, failure.cause);
    out("mangled_names", failure.kernels);
    out("sample_kernels", failure.sample_kernels);
  });
}

}  // namespace

void write_json(std::ostream& stream, const ScanReport& report, const ScanListing& listing) {
  write_document(stream, "scan", [&](JsonWriter& out) {
    out("errors", report.remarks.errors);
    out.objects("files", report.files,
                [&](const Binary& binary) { write_scanned(out, binary, listing); });
    write_remarks(out, report.remarks);
  });
}

void write_json(std::ostream& stream, const CheckReport& report) {
  write_document(stream, "check", [&](JsonWriter& out) {
    out("passed", report.conclusion == Conclusion::passed);
    out("conclusion", report.conclusion);
    out("errors", report.remarks.errors);
    write_results(out, "results", report.files, report);
    write_results(out, "packages", report.packages, report);
    write_causes(out, report.causes);
    out("findings", report.findings);
    out("finding_subjects", report.finding_subjects);
    out("sizes", report.sizes);
    if (report.comparison) {
      out.key("baseline").object([&] {
        write_comparison(out, *report.comparison, report.columns);
      });
    }
    write_remarks(out, report.remarks);
  });
}

void write_json(std::ostream& stream, const RunReport& report) {
  write_document(stream, "run", [&](JsonWriter& out) {
    out.key("command").list([&] {
      for (const std::string& word : report.command) out.text(word);
    });
    out("exit_status", report.exit_status);
    out("signal", report.signal);
    out("start_error", report.start_error);
    out("init_result", report.init_result);
    out("watched", report.blind_spots.empty());
    write_causes(out, report.causes);
    out("findings", report.findings);
    out("loads", report.loads);
    out.objects("modules", report.modules,
                [&](const LoadedCode& code) { write_loaded(out, code); });
    out.objects("blind_spots", report.blind_spots, [&](const BlindSpot& spot) {
      out("kind", spot.kind);
      out("path", spot.path);
      out("reason", spot.reason);
    });
  });
}

}  // namespace cuprobe
