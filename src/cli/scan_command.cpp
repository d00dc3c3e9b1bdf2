#include <map>

#include "coverage.hpp"
#include "document.hpp"
#include "inputs.hpp"

namespace cuprobe::cli {
namespace {

/// With more files than this, those that were not named get only their lists of targets.
constexpr std::size_t kFilesInFull = 3;

struct KernelSize {
  std::string mangled_name;
  std::uint64_t size_bytes = 0;  ///< Over all of its images.
  std::size_t images = 0;
};

std::vector<KernelSize> kernels_by_size(const Binary& binary) {
  std::map<std::string_view, KernelSize> by_name;
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      for (const Kernel& kernel : image.kernels) {
        KernelSize& total = by_name[kernel.mangled_name];
        total.size_bytes += kernel.size_bytes;
        ++total.images;
      }
    }
  }
  std::vector<KernelSize> kernels;
  kernels.reserve(by_name.size());
  for (const auto& [name, total] : by_name)
    kernels.push_back({std::string(name), total.size_bytes, total.images});
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const auto& a, const auto& b) { return a.size_bytes > b.size_bytes; });
  return kernels;
}

Json images_json(const Binary& binary) {
  Json list = Json::array();
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      list.push_back({{"container_offset", container.offset},
                      {"member", container.member.empty() ? Json() : Json(container.member)},
                      {"role", to_string(container.role)},
                      {"target", to_string(image.target)},
                      {"has_code", image.has_code},
                      {"compression", to_string(image.compression)},
                      {"ptx_version", name_or_null(image.ptx_version)},
                      {"toolkit", name_or_null(image.toolkit)},
                      {"stored_bytes", image.stored_bytes},
                      {"expanded_bytes", image.expanded_bytes}});
    }
  }
  return list;
}

Json file_json(const Binary& binary, const Request& request) {
  Json file = Json::parse(to_json(binary));
  for (const Coverage& entry : coverage_of(binary)) {
    Json& gpus = file["coverage"][to_string(entry.verdict)] = Json::array();
    for (const Architecture& gpu : entry.gpus) gpus.push_back(sm_name(gpu.compute_capability));
  }
  if (request.images) file["image_list"] = images_json(binary);
  if (!request.kernels) return file;
  Json& kernels = file["kernels"] = Json::array();
  for (const KernelSize& kernel : kernels_by_size(binary)) {
    kernels.push_back({{"name", demangle(kernel.mangled_name)},
                       {"mangled_name", kernel.mangled_name},
                       {"size_bytes", kernel.size_bytes},
                       {"images", kernel.images}});
  }
  return file;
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
    for (const Coverage& entry : coverage_of(binary)) add(entry.heading, generations(entry.gpus));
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
  if (request.images && summary.images > 0) say_images(binary);
  if (request.kernels && !summary.sizes.empty()) say_kernels(binary);
}

void say_scan(const Haul& haul, const Request& request) {
  const std::size_t files = haul.binaries.size() + haul.unlisted;
  const std::size_t with_code = files - count_without_code(haul);
  const bool all_named =
      !request.inputs.pid && files <= request.inputs.paths.size() && haul.unlisted == 0;
  const bool in_full = request.verbose || all_named || with_code <= kFilesInFull;
  std::size_t said = 0;
  for (const Binary& binary : haul.binaries) {
    if (request.inputs.pid && !has_device_code(binary)) continue;
    if (said++ > 0 && in_full) say("");
    say_file(binary, request, in_full);
  }
  if (!all_named || (files == 0 && haul.errors.empty())) {
    say((said > 0 ? "\n" : "") + counted(with_code, "file") + " with device code, " +
        std::to_string(files - with_code) + " without." +
        (in_full ? "" : " --verbose says more of each."));
  }
  for (const std::string& note : notes_on(haul)) say(printable(note));
}

}  // namespace

Exit run_scan(const Request& request) {
  InputRequest inputs = request.inputs;
  inputs.options.decode_all |= request.kernels;
  const Haul haul = read_inputs(inputs);
  if (request.json) {
    Json document = new_document("scan");
    document["errors"] = json_of(haul.errors);
    Json& files = document["files"] = Json::array();
    for (const Binary& binary : haul.binaries) files.push_back(file_json(binary, request));
    describe_inputs(haul, notes_on(haul), document);
    say_json(document);
  } else {
    say_scan(haul, request);
  }
  complain(haul.errors);
  return haul.errors.empty() ? Exit::done : Exit::bad_input;
}

}  // namespace cuprobe::cli
