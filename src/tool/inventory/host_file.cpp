// Runs the searches over a file's constants, or over all of a stream.
#include "tool/inventory/host_file.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/window.hpp"
#include "core/driver/libcuda_file.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"
#include "core/os/files.hpp"
#include "tool/base/location.hpp"
#include "tool/inventory/linker_tables.hpp"

namespace cuprobe {
namespace {

constexpr std::string_view kCubinCall = "nvrtcGetCUBIN";

/// Constants are a small part of a file, and only they hold the text that we look for.
Range constants_of(Source& source, std::string_view head) {
  if (is_pe(head)) {
    const Coff coff = read_coff(source);
    const CoffSection* section = find_with(coff.sections, &CoffSection::name, ".rdata");
    return section != nullptr ? section->bytes : Range();
  }
  Elf elf = is_elf64(head) ? read_elf(source) : Elf();
  read_sections(source, elf);
  const ElfSection* section = elf.find_section(".rodata");
  if (section != nullptr) return range_of(*section);
  return {0, elf.sections.empty() ? source.size() : 0};
}

/// Calls `take` with the offset and the bytes of each piece, for as long as it returns true.
template <class Take>
void for_each_piece_of_constants(Source& source, Take take) {
  constexpr std::size_t kPieceBytes = 128 * kKiB;
  const Range range = constants_of(source, source.read_some({0, 4 * kKiB}));
  Window window(source, range.end());
  for (std::uint64_t at = range.offset;; at += kPieceBytes) {
    const std::string_view bytes = window.peek(at, kPieceBytes);
    if (bytes.empty() || !take(at, bytes)) return;
  }
}

std::optional<Compiler> find_compiler(Source& source, CompilerSearch search,
                                      WordSearch& cubin_call) {
  if (!search.wants_more()) return std::nullopt;
  for_each_piece_of_constants(source, [&](std::uint64_t, std::string_view bytes) {
    search.add(bytes);
    cubin_call.add(bytes);
    return search.wants_more();
  });
  return search.finish();
}

bool links_cuda(const Binary& binary) { return any(binary.needed, find_nvidia_library); }

/// The note's section is named only at the end of the file, so its JSON is found by a key.
void look_for_compat_note(std::string_view bytes, std::string& note) {
  constexpr std::size_t kNoteBytes = 256;
  const Markers key("\"Driver\":", "\"driver\":");
  if (find_marker(note, key) == 0) {
    note += bytes.substr(0, kNoteBytes - std::min(note.size(), kNoteBytes));
    return;
  }
  note += bytes;
  note.erase(0,
             std::min(find_marker(note, key), note.size() - std::min(note.size(), key.longest())));
}

}  // namespace

std::optional<HostFile> read_host_file(const std::string& path) {
  return guarded_or(std::optional<HostFile>(), [&] {
    FileSource source(path);
    HostFile file;
    file.location = Location(path);
    WordSearch cubin_call(kCubinCall);
    file.compiler = find_compiler(source, CompilerSearch(path), cubin_call);
    file.names_cubin_call = cubin_call.is_found();
    read_linker_tables(source, file_name(path), file);
    return file;
  });
}

std::optional<Compiler> read_compiler(const std::string& path) {
  return guarded_or(std::optional<Compiler>(), [&] {
    FileSource source(path);
    WordSearch unused(kCubinCall);
    return find_compiler(source, CompilerSearch("ptxas"), unused);
  });
}

void add_ptx_strings(const std::string& path, Binary& binary) {
  if (!may_keep_ptx_strings(binary, path)) return;
  // A file whose tables are damaged has been judged by its bytes already.
  failure_of([&] {
    FileSource source(path);
    WordSearch driver_name(kDriverNames);
    if (!links_cuda(binary)) {
      for_each_piece_of_constants(source, [&](std::uint64_t, std::string_view bytes) {
        driver_name.add(bytes);
        return !driver_name.is_found();
      });
      if (!driver_name.is_found()) return;
    }
    PtxStringSearch search;
    for_each_piece_of_constants(source, [&](std::uint64_t offset, std::string_view bytes) {
      search.add(offset, bytes);
      return true;
    });
    std::vector<Container> modules = search.finish();
    WordSearch unused(kCubinCall);
    if (!modules.empty() && !find_compiler(source, CompilerSearch(path), unused)) {
      add_all(std::move(modules), binary.containers);
    }
  });
}

HostFileReader::HostFileReader(std::string_view path, Wants wants)
    : name_(file_name(path)),
      wants_(wants),
      may_keep_ptx_(find_nvidia_library(name_) == nullptr),
      compiler_(path),
      cubin_call_(kCubinCall) {}

void HostFileReader::add(std::string_view bytes) {
  // The name of the driver may come last, so a stream is searched for PTX before that is known.
  if (may_keep_ptx_) {
    ptx_.add(size_, bytes);
    driver_name_.add(bytes);
  }
  size_ += bytes.size();
  if (wants_ == Wants::ptx_strings) {
    if (may_keep_ptx_) compiler_.add(bytes);
    return;
  }
  tables_.add(bytes);
  if (compiler_.wants_more()) cubin_call_.add(bytes);
  compiler_.add(bytes);
  if (starts_with(name_, "libcuda.so")) look_for_compat_note(bytes, compat_note_);
}

std::optional<HostFile> HostFileReader::finish(Binary& binary) {
  HostFile file;
  file.compiler = compiler_.finish();
  const bool is_tied_to_cuda = links_cuda(binary) || driver_name_.is_found();
  if (is_tied_to_cuda && !file.compiler && may_keep_ptx_strings(binary, name_)) {
    add_all(ptx_.finish(), binary.containers);
  }
  if (wants_ == Wants::ptx_strings) return std::nullopt;
  file.names_cubin_call = cubin_call_.is_found();
  file.compat_branches = accepted_branches(compat_note_);
  // Where its tables were too large to keep, it is still there for others to find.
  file.linkage.soname = binary.soname;
  file.linkage.needed = binary.needed;
  failure_of([&] { read_linker_tables(tables_, name_, file); });
  if (file.linkage.machine == kEmNone) return std::nullopt;
  return file;
}

}  // namespace cuprobe
