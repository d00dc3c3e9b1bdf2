// Opens a package and the packages within it, and hands each plain member to plain_file.cpp.
#include "tool/inventory/reading.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/packing.hpp"
#include "core/binary/read.hpp"
#include "tool/inventory/archive.hpp"
#include "tool/inventory/closed_package.hpp"
#include "tool/inventory/layout.hpp"
#include "tool/inventory/plain_file.hpp"
#include "tool/inventory/progress.hpp"
#include "tool/unpack/deflate.hpp"
#include "tool/unpack/formats.hpp"
#include "tool/unpack/stream.hpp"
#include "tool/unpack/unpacker.hpp"
#include "tool/unpack/zip.hpp"

namespace cuprobe {
namespace {

/// A member up to this size is held whole, so it is read exactly as a file is.
constexpr std::size_t kWholeBytes = kMaxDocumentBytes;
/// A smaller zip is read before a second thread would have started.
constexpr std::uint64_t kTwoThreadBytes = 4 * kMiB;

/// Runs `work`, and keeps its failure beside what it had found until then.
template <class Work>
void attempt(FileContents& contents, Work work) {
  if (const auto failure = failure_of(work)) contents.fail(failure->code, failure->cause);
}

void expect_only_zeros(Stream& rest) {
  if (!rest.skip_zeros()) {
    rest.fail_here("a member's header is damaged, or more follows the package's end");
  }
}

/// Reads one input. Its members may be read on two threads.
class PackageReader {
 public:
  PackageReader(const Reading& reading, Expansion& expansion)
      : reading_(reading), expansion_(expansion) {}

  /// Bytes of any format, to their end.
  FileContents read(Stream& data, const Place& place) {
    Head head{data.peek(kWholeBytes + 1)};
    head.is_whole = head.bytes.size() <= kWholeBytes && !data.failure();
    BufferSource whole(head.bytes);
    const PackedFormat* format =
        head.is_whole ? packing_of(whole, head.bytes) : find_packing(head.bytes);
    FileContents contents;
    if (format != nullptr) {
      contents = read_packed(data, head.is_whole ? &whole : nullptr, *format, place);
    } else {
      std::optional<std::string> document;
      if (place.depth > 0 && !place.is_expanded &&
          may_be_document(place.location.path(), head.bytes)) {
        const std::string_view start = trim(head.bytes).substr(0, 1);
        document = head.is_whole && (start == "{" || start == "[") ? head.bytes : "";
      }
      reading_.progress.start_file(place.location.text());
      contents = read_plain_stream(data, head, place, reading_);
      contents.document = std::move(document);
    }
    data.drain();
    if (place.may_be_layer) contents.size_bytes = data.pulled_bytes();
    if (data.failure() && contents.inventory.errors.empty()) {
      contents.fail(data.failure()->code, data.failure()->cause);
    }
    return contents;
  }

  /// `whole` has the same bytes as `data`, where they can be read at any offset.
  FileContents read_packed(Stream& data, Source* whole, const PackedFormat& format,
                           const Place& place) {
    const Packing packing = format.packing;
    const bool wraps_one_stream = format.unpacking == Unpacking::one_stream;
    if (format.unpacking == Unpacking::closed) return leave_closed(format, place);
    if (packing == Packing::seven_zip && whole == nullptr) {
      return leave_closed(format, place, "it can be read only as a file of its own");
    }
    FileContents contents;
    const bool is_deflate =
        packing == Packing::gzip || (packing == Packing::zip && whole != nullptr);
    const bool needs_no_libarchive = is_deflate && best_deflate() != nullptr;
    if (const auto obstacle = needs_no_libarchive ? std::nullopt : why_not_unpacked(packing)) {
      contents = leave_closed(format, place, *obstacle);
      if (!place.is_named) return contents;
      contents.fail(ErrorCode::unavailable,
                    "it is " + *contents.inventory.code.front().binary.unknown);
      contents.inventory.code.clear();
      return contents;
    }
    attempt(contents, [&] {
      expansion_.enter(place.depth);
      if (wraps_one_stream) {
        read_wrapped(data, packing, place, contents);
      } else if (packing == Packing::zip && whole != nullptr) {
        read_zip(data, *whole, place, contents);
      } else {
        read_in_order(data, whole, packing, place, contents);
      }
    });
    contents.purpose = std::max(contents.purpose.value_or(Purpose::data), format.purpose);
    // Only a tar can turn out to be a layer.
    if (packing != Packing::tar && !wraps_one_stream) {
      unpack(contents, place.location, reading_.exclusions);
    }
    return contents;
  }

 private:
  /// Counts what `pull` gives against the limit.
  Stream expanding(StreamReader pull, std::size_t depth, std::optional<std::uint64_t> size_bytes) {
    const auto counted = [this, pull = std::move(pull), depth](char* buffer, std::size_t size) {
      reading_.progress.fail_if_stopped();
      const std::size_t got = pull(buffer, size);
      expansion_.add(depth, got);
      return got;
    };
    return Stream(counted, size_bytes);
  }

  void read_wrapped(Stream& packed, Packing packing, const Place& place, FileContents& contents) {
    std::unique_ptr<Unpacker> unpacker;
    if (packing != Packing::gzip) {
      unpacker = open_unpacker(packed, nullptr, packing);
      unpacker->next();
    }
    const auto pull = [&](char* buffer, std::size_t size) { return unpacker->read(buffer, size); };
    Stream data = expanding(unpacker ? pull : open_gzip(packed), place.depth, {});
    Place inner = place;
    inner.is_expanded = true;
    ++inner.depth;
    contents = read(data, inner);
    if (!unpacker || !contents.inventory.errors.empty()) return;
    if (packing == Packing::rpm && !contents.purpose) packed.fail_here("its payload is missing");
    // libarchive ends a stream without a word where the next one's header is damaged.
    unpacker->put_back_rest();
    if (packing != Packing::uuencode) expect_only_zeros(packed);
  }

  /// Reads what a member holds, unless it is left out.
  FileContents read_member(Stream& data, const Place& place, bool is_excluded) {
    if (!is_excluded || place.may_be_layer) return read(data, place);
    // A hard link may bring it back under another name.
    const PackedFormat* format = find_packing(data.peek(kPackingHeadBytes));
    if (format == nullptr) return read(data, place);
    return leave_closed(*format, place, "it was left out under another name");
  }

  void read_in_order(Stream& packed, Source* whole, Packing packing, const Place& place,
                     FileContents& contents) {
    Members members(place, packing, reading_.exclusions, contents);
    if (packing == Packing::zip) {  // It may follow a script.
      packed.skip(std::min(packed.peek(kPackingHeadBytes).find("PK\3\4"),
                           packed.peek(kPackingHeadBytes).size()));
    }
    const auto unpacker = open_unpacker(packed, whole, packing);
    const auto pull = [&](char* buffer, std::size_t size) { return unpacker->read(buffer, size); };
    std::vector<std::string> names;
    while (const std::optional<Member> member = unpacker->next()) {
      reading_.progress.fail_if_stopped();
      expansion_.add_member(place.depth);
      if (packing == Packing::zip || packing == Packing::deb) names.push_back(member->name);
      if (member->type != Member::Type::file) {
        members.add(*member);
        continue;
      }
      const bool is_excluded = members.excludes(member->name);
      if (!is_excluded) expansion_.expect(member->size_bytes.value_or(0));
      Stream data = expanding(pull, place.depth, member->size_bytes);
      const bool is_skipped = is_excluded && packing == Packing::zip;
      const Place inner = members.place_of(member->name);
      members.add_file(member->name,
                       is_skipped ? FileContents() : read_member(data, inner, is_excluded));
      // Passing over a member expands it too, but unseen, unless it is stored as it is.
      if (packing != Packing::tar) data.drain();
      if (is_excluded && data.failure()) data.fail_here("");
      expansion_.fail_if_refused();
    }
    unpacker->put_back_rest();
    check_ending(packed, *unpacker, packing, names, members, contents);
  }

  /// Checks that the archive really ends here, since libarchive takes many a damaged header for the
  /// end.
  static void check_ending(Stream& rest, Unpacker& unpacker, Packing packing,
                           const std::vector<std::string>& names, Members& members,
                           FileContents& contents) {
    if (packing == Packing::tar || packing == Packing::cpio || packing == Packing::deb) {
      expect_only_zeros(rest);
    }
    if (packing == Packing::tar) contents.lacks_end_marker = !unpacker.met_end_marker();
    const auto is_payload = [](const std::string& name) { return starts_with(name, "data.tar"); };
    if (packing == Packing::deb && !any(names, is_payload)) {
      rest.fail_here("its data.tar is missing");
    }
    if (packing != Packing::zip) return;

    std::set<std::string> unlisted(names.begin(), names.end());
    const std::vector<ZipMember> listed = read_zip_directory(rest);
    if (listed.size() > names.size()) rest.fail_here("a member's header is damaged");
    std::size_t recognised = 0;
    for (const ZipMember& member : listed) recognised += unlisted.erase(member.name);
    // A member that the directory lacks was deleted, and only its bytes are left. That can be told
    // only if every listed name was met, since libarchive may spell a name differently.
    if (recognised < listed.size()) return;
    for (const std::string& name : unlisted) members.add({name, Member::Type::other, "", {}});
  }

  void read_zip(Stream& data, Source& zip, const Place& place, FileContents& contents) {
    const Result<ZipDirectory> directory = guarded("", [&] { return read_zip_directory(zip); });
    if (!directory) {
      // The members before the damage can still be told, and they show whether it is mere data.
      if (!why_not_unpacked(Packing::zip)) {
        attempt(contents, [&] { read_in_order(data, nullptr, Packing::zip, place, contents); });
      }
      contents.inventory.errors = {directory.error()};
      return;
    }
    if (directory->start > 0) read_before_zip(zip, directory->start, place, contents);
    Members members(place, Packing::zip, reading_.exclusions, contents);
    const std::vector<ZipMember>& listed = directory->members;
    std::vector<std::uint64_t> sizes;
    for (const ZipMember& member : listed) {
      expansion_.add_member(place.depth);
      sizes.push_back(members.excludes(member.name) ? 0 : member.size_bytes);
      expansion_.expect(sizes.back());
    }

    std::vector<std::unique_ptr<FileContents>> found(listed.size());
    std::atomic<std::size_t> document_bytes{0};
    // Decoding every image can take as much memory as two threads may have together.
    const bool uses_two_threads =
        place.depth == 0 && zip.size() >= kTwoThreadBytes && !reading_.options.decode_all;
    run_largest_first(sizes, uses_two_threads ? 2 : 1, [&](std::size_t i) {
      if (listed[i].type == Member::Type::folder || members.excludes(listed[i].name)) return;
      reading_.progress.fail_if_stopped();
      expansion_.fail_if_refused();
      FileContents member = read_zip_member(zip, listed[i], members.place_of(listed[i].name));
      const bool is_document = member.document && listed[i].type == Member::Type::file;
      if (is_document && (document_bytes += member.document->size()) > kMaxDocumentsBytes) {
        member.document.emplace();
      }
      if (!member.is_plain()) found[i] = std::make_unique<FileContents>(std::move(member));
    });

    for (std::size_t i = 0; i < listed.size(); ++i) {
      const ZipMember& member = listed[i];
      if (member.type == Member::Type::folder) continue;
      if (member.type == Member::Type::symbolic_link && found[i] && found[i]->document) {
        members.add({member.name, member.type, *found[i]->document, {}});
      } else {
        members.add_file(member.name, found[i] ? std::move(*found[i]) : FileContents::plain());
      }
      found[i].reset();
    }
  }

  /// A symbolic link's target comes as FileContents::document.
  FileContents read_zip_member(Source& zip, const ZipMember& member, const Place& place) {
    FileContents contents;
    attempt(contents, [&] {
      Stream data = expanding(open_zip_member(zip, member), place.depth - 1, member.size_bytes);
      if (member.type == Member::Type::symbolic_link) {
        const std::string_view target = data.peek(limits::kNameBytes);
        if (!data.failure() && !contains(target, std::string_view("\0", 1))) {
          contents.document = target;
          return;
        }
      }
      contents = read(data, place);
    });
    if (place.depth == 1) reading_.progress.add_bytes(member.stored_bytes);
    return contents;
  }

  /// A program that a zip was appended to has code of its own.
  void read_before_zip(Source& zip, std::uint64_t size_bytes, Place place, FileContents& contents) {
    Stream data = stream_of(zip, {0, size_bytes});
    const Head head{data.peek(kPackingHeadBytes)};
    if (identify(head.bytes) == Format::other || identify(head.bytes) == Format::zip) return;
    place.is_named = false;
    contents = read_plain_stream(data, head, place, reading_);
    if (data.failure()) data.fail_here("");
  }

  const Reading& reading_;
  Expansion& expansion_;
};

/// What was found before a limit was reached depends on the threads' timing, so it is dropped.
FileContents unless_refused(FileContents contents, const Expansion& expansion) {
  const std::optional<std::string> refusal = expansion.refusal();
  if (!refusal) return contents;
  FileContents refused;
  refused.purpose = contents.purpose;
  refused.shows_code = contents.shows_code;
  refused.fail(ErrorCode::over_limit, *refusal);
  return refused;
}

}  // namespace

const PackedFormat* packing_of(Source& file, std::string_view head) {
  if (const PackedFormat* format = find_packing(head)) return format;
  const std::uint64_t tail_offset =
      file.size() - std::min<std::uint64_t>(file.size(), kZipTailBytes);
  const bool is_whole = head.size() == file.size();
  const std::string tail = is_whole ? std::string(head.substr(tail_offset))
                                    : file.read_some({tail_offset, kZipTailBytes});
  const bool may_be_zip =
      ends_as_zip(tail) && !starts_with(head, "!<arch>") && best_deflate() != nullptr;
  if (may_be_zip && guarded("", [&] { return read_zip_directory(file); })) {
    return &packed_format(Packing::zip);
  }
  return find_late_payload(head, tail);
}

FileContents read_package(Source& file, const PackedFormat& format, const Place& place,
                          const Reading& reading) {
  Expansion expansion(file.size());
  Stream bytes = stream_of(file, {0, file.size()});
  Stream data([&](char* buffer, std::size_t size) {
    const std::size_t got = bytes.read(buffer, size);
    if (got == 0 && bytes.failure()) bytes.fail_here("");
    reading.progress.fail_if_stopped();
    reading.progress.add_bytes(got);
    return got;
  });
  return unless_refused(PackageReader(reading, expansion).read_packed(data, &file, format, place),
                        expansion);
}

FileContents read_piped(const StreamReader& read, const Place& place, const Reading& reading) {
  Expansion expansion;
  Stream data([&](char* buffer, std::size_t size) {
    reading.progress.fail_if_stopped();
    expansion.fail_if_refused();
    const std::size_t got = read(buffer, size);
    reading.progress.add_bytes(got);
    expansion.add_input(got);
    return got;
  });
  if (data.peek(1).empty() && !data.failure()) fail(ErrorCode::damaged, "the input is empty");
  return unless_refused(PackageReader(reading, expansion).read(data, place), expansion);
}

}  // namespace cuprobe
