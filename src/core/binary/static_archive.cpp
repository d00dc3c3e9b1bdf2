// Reads static archives, ordinary and thin, with GNU or BSD names.
#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/container.hpp"
#include "core/binary/read.hpp"

namespace cuprobe {
namespace {

constexpr std::uint64_t kMagicBytes = 8;
constexpr std::uint64_t kHeaderBytes = 60;
constexpr int kMaxDepth = 2;

struct ArchiveMember {
  std::string name;
  Range data;
};

ArchiveMember read_header(std::string_view header, std::uint64_t offset) {
  if (header.size() < kHeaderBytes) fail_damaged(offset, "a member's header is cut short");
  ArchiveMember member{std::string(trim(header.substr(0, 16))), {offset + kHeaderBytes, 0}};
  const std::string_view size = trim(header.substr(48, 10));
  const char* end = size.data() + size.size();
  if (!ends_with(header, "`\n") || size.empty() ||
      std::from_chars(size.data(), end, member.data.size).ptr != end) {
    fail_damaged(offset, "a member's header is corrupt");
  }
  return member;
}

void resolve_name(Source& source, std::string_view long_names, ArchiveMember& member) {
  std::string_view name = member.name;
  if (consume(name, "#1/")) {  // BSD: the name is the start of the data.
    const auto length = std::min<std::uint64_t>(parse_number(name).value_or(0), member.data.size);
    member.name = name_at(
        source.read_some({member.data.offset, std::min<std::uint64_t>(length, limits::kNameBytes)}),
        0);
    member.data = {member.data.offset + length, member.data.size - length};
    return;
  }
  if (consume(name, "/")) {  // GNU: an offset into the table of long names.
    name = name_at(long_names, consume_number(name).value_or(0));
    name = name.substr(0, name.find('\n'));
  }
  member.name = std::string(name.substr(0, name.size() - (ends_with(name, "/") ? 1 : 0)));
}

/// Adds a member's containers to `archive`, and returns how many images they have.
std::size_t add_member(Source& source, const ArchiveMember& member, const ReadContext& context,
                       Binary& archive) {
  const bool thin = archive.format == Format::thin_archive;
  const std::string& name = member.name;
  const ReadContext inner{context.options, {}, {}, context.archive_depth + 1};
  auto read = guarded(name, [&] {
    return read_binary(*(thin ? context.open_beside(name) : source.slice(member.data)), inner);
  });
  if (!read) fail(read.error().code, cat("member ", name, ": ", read.error().cause));
  if (read->unknown && !archive.unknown) archive.unknown = cat(name, ": ", *read->unknown);
  std::size_t images = 0;
  for (Container& container : read->containers) {
    container.member = name;
    if (!thin) container.offset += member.data.offset;
    images += container.images.size();
    archive.containers.push_back(std::move(container));
  }
  return images;
}

}  // namespace

void read_static_archive(Source& source, const ReadContext& context, Binary& binary) {
  const bool thin = binary.format == Format::thin_archive;
  if (thin && !context.open_beside) {
    binary.unknown = "a thin archive, whose members are other files: read it where it lies";
    return;
  }
  if (context.archive_depth > kMaxDepth) fail(ErrorCode::over_limit, "archives nest too deeply");

  std::size_t images = 0;
  std::string long_names;
  std::set<std::string> opened;
  for (std::uint64_t offset = kMagicBytes;;) {
    const std::string header = source.read_some({offset, kHeaderBytes});
    if (header.empty()) return;
    ArchiveMember member = read_header(header, offset);
    const bool is_index = member.name == "/" || member.name == "/SYM64/";
    const bool is_inside = !thin || is_index || member.name == "//";
    const std::uint64_t end = member.data.offset + (is_inside ? member.data.size : 0);

    if (member.name == "//") {
      long_names = source.read_all(member.data, "the table of member names");
    } else if (!is_index) {
      resolve_name(source, long_names, member);
      // A nested archive is named once a member.
      if (!thin || opened.insert(member.name).second) {
        images += add_member(source, member, context, binary);
      }
      check_counts(binary.containers.size(), images);
    }
    if (source.read_some({end - 1, 1}).empty()) {
      fail_damaged(offset, cat("member ", member.name, " is cut short"));
    }
    offset = end + end % 2;
  }
}

}  // namespace cuprobe
