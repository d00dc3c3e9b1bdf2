// Lists the device code in each file of a scan.
#include <algorithm>
#include <string>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/scan.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/survey_json.hpp>
#include <cuprobe/text.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/demangle.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/binary/summary.hpp"
#include "tool/present/listings.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/coverage.hpp"

namespace cuprobe {
namespace {

/// With more files than this, those that were not named get only their lists of targets.
constexpr std::size_t kFilesInFull = 3;

std::string indented(const Table& rows, std::size_t first_right = SIZE_MAX) {
  return to_text(rows, Colours::off, "  ", first_right);
}

const char* heading_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::jit: return "by JIT";
    case Verdict::partial: return "in part";
    case Verdict::fails: return "not at all";
    default: return to_string(verdict);
  }
}

/// "Ampere 8.0 8.6, Hopper 9.0".
std::string generations_of(const std::vector<Architecture>& gpus) {
  std::vector<std::string> generations;
  for (const Architecture& gpu : gpus) {
    const std::string name = gpu.name.value_or("unnamed");
    std::string* known = find_first(
        generations, [&](const std::string& each) { return starts_with(each, name + ' '); });
    (known != nullptr ? *known : generations.emplace_back(name)) +=
        cat(' ', gpu.compute_capability);
  }
  return join(generations);
}

Table image_table(const Binary& binary) {
  Table rows{{{"container at"},
              {"role"},
              {"target"},
              {"compression"},
              {"toolkit"},
              {"stored"},
              {"expanded"}}};
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      rows.push_back({cat(container.offset, container.member.empty() ? "" : " ", container.member),
                      {to_string(container.role)},
                      cat(image.target, image.has_code ? "" : " (empty)"),
                      {to_string(image.compression)},
                      image.toolkit ? to_string(*image.toolkit) : "",
                      format_bytes(image.stored_bytes),
                      format_bytes(image.expanded_bytes)});
    }
  }
  return rows;
}

Table kernel_table(const Binary& binary) {
  Table rows{{{"size"}, {"images"}, {"kernel"}}};
  for (const KernelSize& kernel : kernels_by_size(binary)) {
    rows.push_back(
        {format_bytes(kernel.size_bytes), cat(kernel.images), demangle(kernel.mangled_name)});
  }
  return rows;
}

Table target_table(const Summary& summary) {
  Table rows{{{"target"}, {"images"}, {"stored"}, {"expanded"}}};
  for (const TargetSize& size : summary.sizes) {
    rows.push_back({to_string(size.target), cat(size.images), format_bytes(size.stored_bytes),
                    format_bytes(size.expanded_bytes)});
  }
  return rows;
}

Table fact_table(const Binary& binary, const Summary& summary, Length length) {
  Table rows;
  const auto add = [&](const char* heading, const std::string& text,
                       const std::string& remark = "") {
    if (!text.empty()) rows.push_back({{heading}, text + remark});
  };
  add("unknown", summary.unknown.value_or(""));
  add("cubin", join(summary.cubin, " "));
  add("PTX", join(summary.ptx, " "), cat(" (ISA ", join(summary.ptx_versions), ')'));
  add("LTO IR", join(summary.lto, " "));
  if (length == Length::brief || summary.sizes.empty()) return rows;
  add("toolkit", join(summary.toolkits),
      summary.toolkits_sampled ? " (from a sample of the images; --decode-all reads them all)"
                               : "");
  add("compression", join(summary.compression));
  for (const Coverage& entry : coverage_of(binary)) {
    add(heading_of(entry.verdict), generations_of(entry.gpus));
  }
  return rows;
}

std::string text_of_file(const Binary& binary, const ScanListing& listing, Length length) {
  constexpr std::size_t kFirstSizeColumn = 5;
  const Summary summary = summarize(binary);
  const std::string counts =
      cat(count_of(summary.containers, "container"), ", ", count_of(summary.images, "image"));
  const std::string no_code =
      summary.images == 0 ? "no device code" : "no device code in " + counts;
  std::string text = cat(printable(binary.path), ": ", has_device_code(binary) ? counts : no_code,
                         '\n', indented(fact_table(binary, summary, length)));
  if (length == Length::full && !summary.sizes.empty()) {
    text += '\n' + indented(target_table(summary), 1);
  }
  if (listing.images && summary.images > 0) {
    text += '\n' + indented(image_table(binary), kFirstSizeColumn);
  }
  if (listing.kernels && !summary.sizes.empty()) text += '\n' + indented(kernel_table(binary));
  return text;
}

}  // namespace

std::string scan_text(const ScanReport& report, const Inputs& inputs, const ScanListing& listing,
                      Length length) {
  const auto with_code = static_cast<std::size_t>(
      std::count_if(report.files.begin(), report.files.end(), has_device_code));
  const std::size_t files = with_code + report.remarks.files_without_code;
  const bool are_all_named =
      !inputs.pid && files <= inputs.paths.size() && files == report.files.size();
  if (are_all_named || with_code <= kFilesInFull) length = Length::full;
  std::string text;
  for (const Binary& binary : report.files) {
    if (inputs.pid && !has_device_code(binary)) continue;
    if (!text.empty() && length == Length::full) text += '\n';
    text += text_of_file(binary, listing, length);
  }
  if (!are_all_named || (files == 0 && report.remarks.errors.empty())) {
    text += cat(text.empty() ? "" : "\n", count_of(with_code, "file"), " with device code, ",
                files - with_code, " without.",
                length == Length::full ? "" : " --verbose says more of each.", '\n');
  }
  for (const std::string& note : report.remarks.notes) text += printable(note) + '\n';
  return text;
}

}  // namespace cuprobe
