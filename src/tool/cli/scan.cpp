#include <algorithm>
#include <iostream>

#include "tool/cli/command_line.hpp"
#include "tool/cli/output.hpp"

namespace cuprobe::cli {
namespace {

/// With more files than this, those that were not named get only their lists of targets.
constexpr std::size_t kFilesInFull = 3;

const char* heading_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::jit: return "by JIT";
    case Verdict::partial: return "in part";
    case Verdict::fails: return "not at all";
    default: return to_string(verdict);
  }
}

/// "Ampere 8.0 8.6, Hopper 9.0".
std::string generations(const std::vector<Architecture>& gpus) {
  std::vector<std::pair<std::string, std::string>> groups;
  for (const Architecture& gpu : gpus) {
    entry_for(gpu.name.value_or("unnamed"), groups) += ' ' + to_string(gpu.compute_capability);
  }
  std::string text;
  for (const auto& [name, numbers] : groups)
    text.append(text.empty() ? "" : ", ").append(name).append(numbers);
  return text;
}

void say_images(const Binary& binary) {
  std::vector<Row> rows{{{"container at"},
                         {"role"},
                         {"target"},
                         {"compression"},
                         {"toolkit"},
                         {"stored"},
                         {"expanded"}}};
  for (const Container& container : binary.containers) {
    const std::string member = container.member.empty() ? "" : ' ' + printable(container.member);
    for (const Image& image : container.images) {
      rows.push_back({std::to_string(container.offset) + member,
                      {to_string(container.role)},
                      to_string(image.target) + (image.has_code ? "" : " (empty)"),
                      {to_string(image.compression)},
                      image.toolkit ? to_string(*image.toolkit) : "",
                      format_bytes(image.stored_bytes),
                      format_bytes(image.expanded_bytes)});
    }
  }
  say("");
  say_table(rows, "  ", 5);
}

void say_kernels(const Binary& binary) {
  std::vector<Row> rows{{{"size"}, {"images"}, {"kernel"}}};
  for (const KernelSize& kernel : kernels_by_size(binary)) {
    rows.push_back({format_bytes(kernel.size_bytes), std::to_string(kernel.images),
                    printable(demangle(kernel.mangled_name))});
  }
  say("");
  say_table(rows, "  ");
}

void say_sizes(const Summary& summary) {
  std::vector<Row> rows{{{"target"}, {"images"}, {"stored"}, {"expanded"}}};
  for (const TargetSize& size : summary.sizes) {
    rows.push_back({to_string(size.target), std::to_string(size.images),
                    format_bytes(size.stored_bytes), format_bytes(size.expanded_bytes)});
  }
  say("");
  say_table(rows, "  ", 1);
}

void say_facts(const Binary& binary, const Summary& summary, bool in_full) {
  std::vector<Row> rows;
  const auto add = [&](const char* heading, const std::string& text,
                       const std::string& remark = "") {
    if (!text.empty()) rows.push_back({{heading}, text + remark});
  };
  add("unknown", printable(summary.unknown.value_or("")));
  add("cubin", listed(summary.cubin, " "));
  add("PTX", listed(summary.ptx, " "), " (ISA " + listed(summary.ptx_versions) + ')');
  add("LTO IR", listed(summary.lto, " "));
  if (in_full && !summary.sizes.empty()) {
    add("toolkit", listed(summary.toolkits),
        summary.toolkits_sampled ? " (from a sample of the images; --decode-all reads them all)"
                                 : "");
    add("compression", listed(summary.compression));
    for (const Coverage& entry : coverage_of(binary)) {
      add(heading_of(entry.verdict), generations(entry.gpus));
    }
  }
  say_table(rows, "  ");
}

void say_file(const Binary& binary, const Request& request, bool in_full) {
  const Summary summary = summarize(binary);
  const std::string counts =
      counted(summary.containers, "container") + ", " + counted(summary.images, "image");
  const std::string no_code =
      summary.images == 0 ? "no device code" : "no device code in " + counts;
  say(printable(binary.path) + ": " + (has_device_code(binary) ? counts : no_code));
  say_facts(binary, summary, in_full);
  if (in_full && !summary.sizes.empty()) say_sizes(summary);
  if (request.listing.images && summary.images > 0) say_images(binary);
  if (request.listing.kernels && !summary.sizes.empty()) say_kernels(binary);
}

void say_scan(const ScanReport& report, const Request& request) {
  const std::size_t with_code =
      std::count_if(report.files.begin(), report.files.end(), has_device_code);
  const std::size_t files = with_code + report.remarks.files_without_code;
  const bool all_named =
      !request.inputs.pid && files <= request.inputs.paths.size() && files == report.files.size();
  const bool in_full = request.verbose || all_named || with_code <= kFilesInFull;
  std::size_t said = 0;
  for (const Binary& binary : report.files) {
    if (request.inputs.pid && !has_device_code(binary)) continue;
    if (said > 0 && in_full) say("");
    ++said;
    say_file(binary, request, in_full);
  }
  if (!all_named || (files == 0 && report.remarks.errors.empty())) {
    say((said > 0 ? "\n" : "") + counted(with_code, "file") + " with device code, " +
        std::to_string(files - with_code) + " without." +
        (in_full ? "" : " --verbose says more of each."));
  }
  for (const std::string& note : report.remarks.notes) say(printable(note));
}

}  // namespace

Exit run_scan(const Request& request) {
  Inputs inputs = request.inputs;
  if (request.listing.kernels) inputs.inspect.decode_all = true;
  const ScanReport report = value_or_refuse(scan(ProgressLine().watching(inputs)));
  if (request.json) {
    write_json(std::cout, report, request.listing);
  } else {
    say_scan(report, request);
  }
  complain(report.remarks.errors);
  return report.remarks.errors.empty() ? Exit::done : Exit::bad_input;
}

}  // namespace cuprobe::cli
