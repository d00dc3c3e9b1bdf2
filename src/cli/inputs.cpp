#include "inputs.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "file_list.hpp"
#include "output.hpp"
#include "package.hpp"
#include "unpacker.hpp"

namespace cuprobe::cli {
namespace {

constexpr unsigned kMaxThreads = 8;

bool is_named_like(const std::string& path, std::initializer_list<const char*> globs) {
  return std::any_of(globs.begin(), globs.end(),
                     [&](const char* glob) { return ::fnmatch(glob, path.c_str(), 0) == 0; });
}

/// What a failed build or download leaves would pass for a file without device code.
std::optional<std::string> why_not_what_it_claims(const FileList::Entry& file,
                                                  const Binary& binary) {
  if (binary.format != Format::other || has_device_code(binary)) return std::nullopt;
  if (file.origin == Origin::needed) return "the loader would pick it, and it is no shared library";
  const bool named = file.origin == Origin::named;
  const bool as_package =
      is_named_like(file.path, {"*.whl", "*.conda"}) ||
      (named && is_named_like(file.path, {"*.zip", "*.tar", "*.tgz", "*.gz", "*.xz", "*.zst",
                                          "*.bz2", "*.lzma", "*.pyz"}));
  const bool as_binary =
      named && is_named_like(file.path, {"*.so", "*.so.[0-9]*", "*.[ao]", "*.fatbin", "*.cubin",
                                         "*.ptx", "*.dll"});
  if (!as_package && !as_binary) return std::nullopt;

  const std::string head = head_of(file.path);
  if (head.empty()) return "the file is empty";
  if (head.rfind("version https://git-lfs", 0) == 0) return "it is only a Git LFS pointer";
  // A linker script or another system's object may well have a binary's name.
  if (as_package) return "it is named as a package, but holds nothing that can be unpacked";
  return std::nullopt;
}

Haul read_file(const FileList::Entry& file, const InputRequest& request, Progress& progress) {
  if (file.path == "-") return read_package(file.path, request, progress);
  progress.start_file(file.path);
  Result<Binary> binary = inspect_file(file.path, request.options);
  if (binary && is_package(binary->format)) {
    if (file.origin == Origin::named || !why_no_unpacker())
      return read_package(file.path, request, progress);
    // Within a folder it may be mere data, so it is no error.
    binary->unknown = "it is a package or a compressed file, and " + *why_no_unpacker();
  }
  if (const auto why = binary ? why_not_what_it_claims(file, *binary) : std::nullopt) {
    binary = Error{ErrorCode::damaged, file.path, "damaged at offset 0x0: " + *why};
  }
  Haul haul;
  haul.add(std::move(binary), file.origin == Origin::named);
  return haul;
}

void read_files(const InputRequest& request, Haul& haul) {
  FileList list = list_files(request);
  haul.errors = std::move(list.errors);
  haul.not_found = std::move(list.not_found);

  Progress progress;
  std::vector<Haul> parts(list.files.size());
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    for (std::size_t i = next++; i < parts.size(); i = next++) {
      parts[i] = read_file(list.files[i], request, progress);
    }
  };
  std::vector<std::future<void>> helpers;
  const auto threads =
      std::min<std::size_t>({std::thread::hardware_concurrency(), kMaxThreads, parts.size()});
  // Where no thread can be started, the work is deferred and finds nothing left.
  for (std::size_t i = 1; i < threads; ++i) helpers.push_back(std::async(work));
  work();
  for (auto& helper : helpers) helper.get();
  for (Haul& part : parts) haul.add(std::move(part));
}

void read_process(const InputRequest& request, Haul& haul) {
  auto modules = inspect_process(*request.pid, request.options);
  if (!modules) return haul.errors.push_back(modules.error());
  for (Result<Binary>& module : *modules) {
    const std::string path = module ? module->path : module.error().path;
    if (!is_excluded(request.excludes, path, 0)) haul.add(std::move(module), true);
  }
}

}  // namespace

Haul read_inputs(const InputRequest& request) {
  if (request.paths.empty() == !request.pid) throw UsageError{"give either paths or --pid"};
  if (std::count(request.paths.begin(), request.paths.end(), "-") > 1) {
    throw UsageError{"standard input can be read only once"};
  }
  Haul haul;
  request.pid ? read_process(request, haul) : read_files(request, haul);
  return haul;
}

std::vector<std::string> notes_on(const Haul& haul) {
  std::vector<std::string> notes;
  for (const Dependency& dependency : haul.not_found) {
    notes.push_back(dependency.name + ", which " + dependency.needed_by + " needs, was not found.");
  }
  if (!haul.runtime_compilers.empty()) {
    notes.push_back(listed(haul.runtime_compilers, " and ") +
                    " can compile kernels at run time, and no file shows those.");
  }
  return notes;
}

std::size_t count_without_code(const Haul& haul) {
  const auto with_code = std::count_if(haul.binaries.begin(), haul.binaries.end(), has_device_code);
  return haul.unlisted + haul.binaries.size() - static_cast<std::size_t>(with_code);
}

}  // namespace cuprobe::cli
