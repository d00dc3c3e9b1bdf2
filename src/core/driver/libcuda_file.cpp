// Tells a driver from a stub or a compat library, and finds the driver's release.
#include "core/driver/libcuda_file.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

LibcudaFile::Kind read_kind(LibcudaFile& libcuda) {
  FileSource file(libcuda.path);
  if (file.size() == 0) return LibcudaFile::Kind::empty;
  const std::string head = file.read_some({0, kEiNident});
  if (!starts_with(head, kElfMagic)) return LibcudaFile::Kind::broken;
  if (!is_elf64(head)) return LibcudaFile::Kind::other_processor;
  Elf elf = read_elf(file);
  if (elf.header.e_machine != kOwnMachine) return LibcudaFile::Kind::other_processor;
  read_sections(file, elf);
  // The note does not make it a compat library: the ordinary driver of release 580 has it too.
  if (const auto* note = elf.find_section(".note.cuda.fwd_compatibility")) {
    const Range start{note->sh_offset, std::min(note->sh_size, 64 * kKiB)};
    libcuda.compat_branches = accepted_branches(file.read_some(start));
  }
  const std::string folder = folder_of(libcuda.real_path);
  if (file_name(folder) == "stubs") return LibcudaFile::Kind::stub;
  if (starts_with(file_name(folder), "compat") || ends_with(folder, "/compat/lib.real")) {
    return LibcudaFile::Kind::compat;
  }
  // A driver has tens of megabytes. The stub keeps its source's name, or a warning.
  const std::string small = file.size() < kMiB ? file.read_some({0, kMiB}) : "";
  const bool is_stub = contains(small, {"\0stub.c\0", 8}) ||
                       contains(small, "You should always run with libcuda.so");
  return is_stub ? LibcudaFile::Kind::stub : LibcudaFile::Kind::driver;
}

}  // namespace

std::vector<int> accepted_branches(const std::string& note) {
  const std::string text = lower(note);
  std::string_view list = clip(text, {text.find("\"driver\""), text.size()});
  list = clip(list, {list.find('['), list.size()});
  list = list.substr(0, list.find(']'));
  std::vector<int> branches;
  while (!list.empty()) {
    if (const auto branch = consume_number(list)) {
      branches.push_back(*branch);
    } else {
      list.remove_prefix(1);
    }
  }
  return branches;
}

LibcudaFile examine_libcuda(const std::string& path) {
  LibcudaFile libcuda;
  libcuda.path = path;
  libcuda.real_path = real_path(path).value_or(path);
  std::string_view name = file_name(libcuda.real_path);
  if (consume(name, "libcuda.so.")) {
    std::string_view digits = name;
    // Jetson and WSL call theirs libcuda.so.1.1.
    if (consume_number(digits) >= 100) libcuda.release = name;
  }
  if (const auto kind = guarded(path, [&] { return read_kind(libcuda); })) libcuda.kind = *kind;
  return libcuda;
}

const char* to_string(LibcudaFile::Kind kind) {
  return name_of(kind, "a driver", "a forward-compatibility library", "the toolkit's stub",
                 "an empty file", "a library for another processor", "not a readable library");
}

std::optional<std::string> kernel_module_release(const std::string& root) {
  const std::string version = read_text_file(root + "/sys/module/nvidia/version").value_or("");
  if (!trim(version).empty()) return std::string(trim(version));
  // A sandbox may have only this: "NVRM version: NVIDIA UNIX x86_64 Kernel Module 580.95.05".
  const std::string banner = read_text_file(root + "/proc/driver/nvidia/version").value_or("");
  for (const std::string_view word : split(split(trim(banner), '\n')[0], ' ')) {
    if (std::string_view rest = word; consume_number(rest) && starts_with(rest, ".")) {
      return std::string(word);
    }
  }
  return std::nullopt;
}

std::optional<std::string> installed_release(const Driver& driver) {
  if (!kIsLinux || !driver.path) return std::nullopt;
  const LibcudaFile file = examine_libcuda(*driver.path);
  const auto is_release = [](const auto& word) { return word && parse_dotted(*word).size() > 1; };
  // A forward-compatibility library is named for a newer release than the one that is installed.
  if (file.kind == LibcudaFile::Kind::driver && is_release(file.release)) return file.release;
  const auto module = kernel_module_release("");
  return is_release(module) ? module : std::nullopt;
}

}  // namespace cuprobe
