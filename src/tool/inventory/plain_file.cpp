// Reads a file that is not packed: its device code, its tables for the loader, or its metadata.
#include "tool/inventory/plain_file.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/binary/packing.hpp"
#include "core/binary/read.hpp"
#include "core/binary/summary.hpp"
#include "core/os/files.hpp"
#include "core/process/inspect.hpp"
#include "tool/base/names.hpp"
#include "tool/facts/host_file.hpp"
#include "tool/inventory/archive.hpp"
#include "tool/inventory/closed_package.hpp"
#include "tool/inventory/host_file.hpp"
#include "tool/inventory/manifest.hpp"
#include "tool/unpack/formats.hpp"
#include "tool/unpack/stoppable_source.hpp"
#include "tool/unpack/stream.hpp"
#include "tool/unpack/zip.hpp"

namespace cuprobe {
namespace {

/// This much of its start shows what a file is.
constexpr std::size_t kSignatureBytes = 4 * kKiB;
constexpr std::size_t kMaxLoaderCacheBytes = 4 * kMiB;

/// A tar of nothing but its end marker, as an image's empty layer is.
bool is_empty_tar(const Head& head, const Place& place) {
  constexpr std::size_t kBlockBytes = 512;
  if (!head.is_whole || head.bytes.size() % kBlockBytes != 0) return false;
  if (!place.is_expanded && (head.bytes.empty() || place.is_named)) return false;
  return head.bytes.find_first_not_of('\0') == std::string_view::npos &&
         (place.may_be_layer || ends_with(name_once_expanded(place.location.path()), ".tar"));
}

/// Why a file is not what its name claims. Otherwise the empty file or the error page that a failed
/// download leaves would pass for a library without device code.
std::optional<std::string> why_broken(const Head& head, const Place& place) {
  const std::string path(place.location.path());
  const std::string name = place.is_expanded ? name_once_expanded(path) : path;
  return why_not_what_it_claims(name, head.bytes.substr(0, kSignatureBytes), place.is_named);
}

void add_binary(Result<Binary> binary, const std::optional<std::string>& why_broken,
                const Place& place, FileContents& contents) {
  contents.shows_code = !binary || has_device_code(*binary);
  if (!binary) return contents.fail(binary.error().code, binary.error().cause);
  if (why_broken && binary->format == Format::other && !contents.shows_code) {
    // With the least purpose, the file's name alone decides whether the damage matters.
    contents.purpose = Purpose::data;
    return contents.fail(ErrorCode::damaged, "damaged at offset 0x0: " + *why_broken);
  }
  binary->path.clear();
  contents.inventory.add(std::move(binary), place.is_named && !place.is_expanded);
}

FileContents empty_tar() {
  FileContents contents = FileContents::plain();
  contents.listing = std::make_unique<Listing>();
  return contents;
}

/// Reads the members that say something about the others. False for any other.
bool read_metadata(Stream& data, Format format, const Place& place, const Reading& reading,
                   Inventory& inventory) {
  if (format != Format::other) return false;
  if (const auto kind = manifest_kind(place.location)) {
    const auto pull = [&](char* buffer, std::size_t size) { return data.read(buffer, size); };
    if (auto manifest = read_manifest(*kind, pull)) {
      inventory.manifests.emplace_back(std::move(*manifest)).in_zip = place.in_zip;
    }
  } else if (reading.host_files == HostFiles::read && place.location.path() == "etc/ld.so.cache") {
    inventory.loader_caches.push_back({{}, std::string(data.peek(kMaxLoaderCacheBytes))});
  } else {
    return false;
  }
  ++inventory.unlisted;
  return true;
}

bool wants_host_file(Format format, const Reading& reading) {
  return (format == Format::elf || format == Format::windows) &&
         reading.host_files == HostFiles::read;
}

void add_host_file(std::optional<HostFile> file, FileContents& contents) {
  if (file) contents.inventory.host_files.emplace_back(std::move(*file)).location = {};
}

/// All that one pass over a stream tells.
struct OnePass {
  Result<Binary> binary;
  std::optional<HostFile> host_file;
  std::string tail;
};

OnePass read_once(Stream& data, const Head& head, Format format, const Place& place,
                  const Reading& reading) {
  std::optional<HostFileReader> host;
  if (format == Format::elf || format == Format::windows) {
    using Wants = HostFileReader::Wants;
    host.emplace(place.location.path(),
                 reading.host_files == HostFiles::read ? Wants::everything : Wants::ptx_strings);
  }
  std::string tail;
  const auto note = [&](std::string_view bytes) {
    if (host) host->add(bytes);
    tail += bytes.substr(bytes.size() - std::min(bytes.size(), kZipTailBytes));
    tail.erase(0, tail.size() - std::min(tail.size(), kZipTailBytes));
  };
  const auto pull = [&](char* buffer, std::size_t size) {
    const std::size_t got = data.read(buffer, size);
    note({buffer, got});
    return got;
  };
  const std::string name = place.location.text();
  Result<Binary> binary =
      head.is_whole ? inspect_buffer(head.bytes.data(), head.bytes.size(), name, reading.options)
                    : inspect_stream(pull, name, reading.options);
  for (std::string_view rest = data.peek_some(); !rest.empty(); rest = data.peek_some()) {
    note(rest);
    data.skip(rest.size());
  }
  std::optional<HostFile> file = host && binary ? host->finish(*binary) : std::nullopt;
  return {std::move(binary), std::move(file), tail};
}

/// A zip that only the end of a stream gave away. Behind a program, it holds that program's code.
FileContents with_late_zip(OnePass pass, bool follows_program, const Place& place) {
  FileContents contents =
      leave_closed(packed_format(Packing::zip), place, "it follows other data in a stream");
  if (follows_program) contents.purpose = Purpose::software;
  if (!pass.binary || !has_device_code(*pass.binary)) return contents;
  pass.binary->unknown = contents.inventory.code.front().binary.unknown;
  contents.inventory.code.clear();
  add_host_file(std::move(pass.host_file), contents);
  add_binary(std::move(pass.binary), std::nullopt, place, contents);
  return contents;
}

/// inspect_file(), which gives up with an error soon after the caller has stopped the work.
Result<Binary> inspect_until_stopped(const std::string& path, const Reading& reading) {
  return guarded(path, [&] {
    FileSource file(path);
    StoppableSource source(file, reading.progress.stopped());
    ReadContext context{reading.options};
    context.threads = reading.threads;
    return read_file_at(path, source, context);
  });
}

}  // namespace

FileContents read_plain_file(const Head& head, const Place& place, const Reading& reading) {
  if (is_empty_tar(head, place)) return empty_tar();
  const std::string path(place.location.path());
  FileContents contents;
  if (auto manifest = read_manifest_file(path)) {
    contents.inventory.manifests.emplace_back(std::move(*manifest)).location = {};
  }
  // A thin archive's members are found through its path.
  const bool is_in_memory = head.is_whole && !starts_with(head.bytes, "!<thin>");
  Result<Binary> binary =
      is_in_memory ? inspect_buffer(head.bytes.data(), head.bytes.size(), path, reading.options)
                   : inspect_until_stopped(path, reading);
  if (binary) add_ptx_strings(path, *binary);
  if (binary && wants_host_file(binary->format, reading)) {
    add_host_file(read_host_file(path), contents);
  }
  add_binary(std::move(binary), why_broken(head, place), place, contents);
  return contents;
}

FileContents read_plain_stream(Stream& data, const Head& head, const Place& place,
                               const Reading& reading) {
  if (is_empty_tar(head, place)) return empty_tar();
  FileContents contents;
  // Reading on invalidates `head`, so all that is needed of it is taken first.
  const Format format = identify(head.bytes.substr(0, kSignatureBytes));
  const auto why = why_broken(head, place);
  const std::string first_line(
      head.bytes.substr(0, std::min(head.bytes.find('\n'), kSignatureBytes)));
  if (read_metadata(data, format, place, reading, contents.inventory)) return contents;

  OnePass pass = read_once(data, head, format, place, reading);
  if (data.failure()) {  // What a reader made of a stream that broke off says nothing.
    contents.shows_code = format != Format::other || (pass.binary && has_device_code(*pass.binary));
    return contents;
  }
  if (!head.is_whole && format != Format::archive && ends_as_zip(pass.tail)) {
    return with_late_zip(std::move(pass), format != Format::other || starts_with(first_line, "#!"),
                         place);
  }
  if (const PackedFormat* script = find_late_payload(first_line, pass.tail)) {
    return leave_closed(*script, place);
  }
  add_host_file(std::move(pass.host_file), contents);
  add_binary(std::move(pass.binary), why, place, contents);
  return contents;
}

}  // namespace cuprobe
