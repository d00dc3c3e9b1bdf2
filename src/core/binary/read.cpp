#include "core/binary/read.hpp"

#include <charconv>
#include <set>

#include <cuprobe/summary.hpp>

#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/image.hpp"
#include "core/binary/packing.hpp"
#include "core/binary/search.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

// Static archives, ordinary and thin, with GNU or BSD names.

constexpr std::uint64_t kMagicBytes = 8;
constexpr std::uint64_t kHeaderBytes = 60;
constexpr int kMaxDepth = 2;

struct Member {
  std::string name;
  Range data;
};

Member read_header(std::string_view header, std::uint64_t offset) {
  if (header.size() < kHeaderBytes) fail_damaged(offset, "a member's header is cut short");
  Member member{std::string(trim(header.substr(0, 16))), {offset + kHeaderBytes, 0}};
  const std::string_view size = trim(header.substr(48, 10));
  const char* end = size.data() + size.size();
  if (!ends_with(header, "`\n") || size.empty() ||
      std::from_chars(size.data(), end, member.data.size).ptr != end) {
    fail_damaged(offset, "a member's header is corrupt");
  }
  return member;
}

void resolve_name(Source& source, std::string_view long_names, Member& member) {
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
std::size_t add_member(Source& source, const Member& member, const ReadContext& context,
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

[[maybe_unused]] void read_archive(Source& source, const ReadContext& context, Binary& binary) {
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
    Member member = read_header(header, offset);
    const bool is_index = member.name == "/" || member.name == "/SYM64/";
    const bool is_inside = !thin || is_index || member.name == "//";
    const std::uint64_t end = member.data.offset + (is_inside ? member.data.size : 0);

    if (member.name == "//") {
      long_names = source.read_all(member.data, "the table of member names");
    } else if (!is_index) {
      resolve_name(source, long_names, member);
      // A nested archive is named once a member.
      if (!thin || opened.insert(member.name).second)
        images += add_member(source, member, context, binary);
      check_counts(binary.containers.size(), images);
    }
    if (source.read_some({end - 1, 1}).empty()) {
      fail_damaged(offset, cat("member ", member.name, " is cut short"));
    }
    offset = end + end % 2;
  }
}

// Files that are device code themselves, and files of no known format.

/// Looks for a marker in what is read through it, since a stream cannot be searched twice.
class WatchedSource final : public Source {
 public:
  WatchedSource(Source& source, std::string_view marker) : source_(source), marker_(marker) {}

  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    const std::size_t got = source_.read(offset, out, size);
    recent_.append(out, got);
    seen_ |= find_marker(recent_, marker_) != std::string_view::npos;
    recent_.erase(0, recent_.size() - std::min(recent_.size(), marker_.size()));
    return got;
  }
  std::uint64_t size() override { return source_.size(); }
  bool has_seen_marker() const { return seen_; }

 private:
  Source& source_;
  std::string_view marker_;
  std::string recent_;
  bool seen_ = false;
};

void add_bare(BareImage bare, Source& source, const ReadContext& context, Binary& binary) {
  binary.containers.push_back(
      hold_bare(std::move(bare), source.size(), context.options.decode_all));
}

/// The header gives the offset of a run of records {u16 tag, u16 value}, which tag 0 ends.
Target target_of_lto_ir(std::string_view head) {
  constexpr std::size_t kRecordsOffsetAt = 0x0C;
  constexpr std::uint16_t kArchitectureTimesTen = 1, kIsArchitectureSpecific = 0x20;
  Target target{ImageKind::lto, {}, Suffix::none};
  for (std::size_t at = load<std::uint16_t>(head, kRecordsOffsetAt);; at += 4) {
    const auto tag = load<std::uint16_t>(head, at);
    const auto value = load<std::uint16_t>(head, at + 2);
    if (tag == 0) break;
    if (tag == kArchitectureTimesTen) target.capability = capability_from_number(value / 10);
    if (tag == kIsArchitectureSpecific && value == 1) target.suffix = Suffix::architecture;
    // A record with a larger value is longer, and comes after ours.
    if (tag > kIsArchitectureSpecific) break;
  }
  if (target.capability.major == 0) fail_damaged(0, "the LTO IR names no architecture");
  return target;
}

void read_raw_fatbin(Source& source, const ReadContext& context, Binary& binary) {
  FoundCode found(source, depth_for(context.options));
  found.claim({0, source.size()}, Role::registered);
  binary.containers = found.take_containers();
}

void read_raw_cubin(Source& source, const ReadContext& context, Binary& binary) {
  add_bare(read_bare_cubin(source), source, context, binary);
}

void read_raw_ptx(Source& source, const ReadContext& context, Binary& binary) {
  // By default, the start of a large module stands for all of it.
  const std::uint64_t most = context.options.decode_all ? limits::kImageBytes : 16 * kMiB;
  PtxModule module = read_ptx(source, most);
  const std::optional<Target> target = module.contents.ptx_target;
  if (!module.version || !target || target->capability.major == 0) {
    fail_damaged(0, "the PTX does not name its .version and .target");
  }
  const bool whole = source.size() <= most;
  if (whole && !module.complete) fail_damaged(source.size(), "the PTX is cut short");
  module.contents.has_code |= !whole;
  add_bare({*target, std::move(module.contents), module.version}, source, context, binary);
}

void read_raw_lto_ir(Source& source, const ReadContext& context, Binary& binary) {
  Contents contents;
  contents.has_code = true;  // What follows the header is obfuscated.
  add_bare({target_of_lto_ir(source.read_some({0, kKiB})), contents}, source, context, binary);
}

void read_anything(Source& source, const ReadContext& context, Binary& binary) {
  const bool is_bitcode = source.read_some({0, 4}) == "BC\xC0\xDE";
  WatchedSource watched(source, "__cudaRegister");
  FoundCode found(is_bitcode ? watched : source, depth_for(context.options));
  // This may be compressed data that shows a container's header and nothing after it.
  if (const Failure* damage = found.damage()) {
    binary.unknown = cat("it has a container that cannot be read (", damage->cause, ')');
  }
  if (watched.has_seen_marker() && !found.has_containers()) {
    binary.unknown = "LLVM bitcode hides its fatbin until it is linked";
  }
  binary.containers = found.take_containers();
}

// Which reader a file gets.

constexpr std::pair<std::string_view, Format> kSignatures[] = {
    {kContainerMarker.substr(0, 4), Format::fatbin},
    {"\xED\x43\x4E\x7F", Format::ltoir},
    {"!<arch>\n", Format::archive},
    {"!<thin>\n", Format::thin_archive},
};

/// Enough of the start to recognise the format: more only while it could be PTX's comments.
std::string read_head(Source& source) {
  for (std::uint64_t size = 4 * kKiB;; size *= 16) {
    std::string head = source.read_some({0, size});
    const bool more = head.size() == size && size < StreamSource::kHeadBytes;
    if (more && size < kPackingHeadBytes && needs_longer_head(head)) continue;
    if (!more || starts_as_ptx(to_utf8(head)).has_value()) return head;
  }
}

void refuse_cut_magic(std::string_view head) {
  for (const std::string_view magic : {"\177ELF\2\1"sv, kContainerMarker, "!<arch>\n"sv}) {
    if (head.size() >= 2 && head.size() < magic.size() && starts_with(magic, head)) {
      fail_damaged(head.size(), "the file is cut short within its header");
    }
  }
}

void leave_unread(Source& /*source*/, const ReadContext& /*context*/, Binary& binary) {
  binary.unknown = "only the installed library reads this format";
}

using Reader = void (*)(Source&, const ReadContext&, Binary&);
constexpr Reader kArchiveReader = kIsTwoFiles ? leave_unread : read_archive;
constexpr Reader kWindowsReader = kIsTwoFiles && !kIsWindows ? leave_unread : read_windows;

Reader reader_for(Format format, std::string_view head) {
  switch (format) {
    case Format::elf: return read_host_elf;
    case Format::object: return is_elf64(head) ? read_host_elf : kWindowsReader;
    case Format::windows: return kWindowsReader;
    case Format::archive:
    case Format::thin_archive: return kArchiveReader;
    case Format::fatbin: return read_raw_fatbin;
    case Format::cubin: return read_raw_cubin;
    case Format::ptx: return read_raw_ptx;
    case Format::ltoir: return read_raw_lto_ir;
    default: return read_anything;
  }
}

/// What only the file as a whole can tell.
void complete(Binary& binary) {
  const bool linked = find_with(binary.containers, &Container::role, Role::linked) != nullptr;
  std::optional<int> newest_toolkit;
  std::vector<Target> targets;
  for (const Container& container : binary.containers) {
    for (const Image& image : container.images) {
      // An embedded cubin may come from any toolkit, and says nothing of the build.
      if (container.role != Role::embedded) {
        newest_toolkit = std::max(newest_toolkit, image.toolkit_major);
      }
      insert_sorted(targets, image.target);
      if (targets.size() > limits::kDistinctTargets) {
        fail(ErrorCode::over_limit,
             cat("over the limit of ", limits::kDistinctTargets, " targets"));
      }
    }
  }
  for (Container& container : binary.containers) {
    // In libcudadevrt.a itself, the device runtime is the code that was asked about.
    if (container.role == Role::device_runtime && !linked) container.role = Role::relocatable;
    for (Image& image : container.images) {
      if (image.target.kind == ImageKind::cubin && !image.toolkit_major) {
        image.toolkit_major = newest_toolkit;
      }
    }
  }
}

constexpr std::string_view kRuntimeCompilers[] = {"NVRTC", "nvJitLink"};

void add_image(Summary& summary, const Image& image) {
  std::vector<TargetSize>& sizes = summary.sizes;
  const auto is_before = [&](const TargetSize& size) { return size.target < image.target; };
  auto place = std::partition_point(sizes.begin(), sizes.end(), is_before);
  if (place == sizes.end() || place->target != image.target) {
    place = sizes.insert(place, TargetSize{image.target});
  }
  place->images += 1;
  place->stored_bytes += image.stored_bytes;
  place->expanded_bytes += image.expanded_bytes;
  insert_sorted(summary.compression, image.compression);
  if (image.toolkit) insert_sorted(summary.toolkits, *image.toolkit);
  if (image.ptx_version) insert_sorted(summary.ptx_versions, *image.ptx_version);
  summary.toolkits_sampled |= image.target.kind == ImageKind::cubin && !image.toolkit;
  if (image.target.kind == ImageKind::unknown && !summary.unknown) {
    summary.unknown = "it has an entry of a kind that this version cannot read";
  }
}

}  // namespace

Format identify(std::string_view head) {
  if (is_cubin(head)) return Format::cubin;
  if (is_elf64(head)) {
    return clip(head, {offsetof(ElfHeader, e_type), 2}) == "\1\0"sv ? Format::object : Format::elf;
  }
  for (const auto& [signature, format] : kSignatures) {
    if (starts_with(head, signature)) return format;
  }
  if (const PackedFormat* packed = find_packing(head)) return packed->format;
  if (is_pe(head)) return Format::windows;
  if (is_coff_object(head)) return Format::object;
  return starts_as_ptx(to_utf8(head)).value_or(false) ? Format::ptx : Format::other;
}

Binary read_binary(Source& source, const ReadContext& context) {
  const std::string head = read_head(source);
  refuse_cut_magic(head);
  Binary binary;
  binary.format = identify(head);
  if (const PackedFormat* packed = find_packing(head)) {
    binary.unknown = cat(packed->name, ", which has to be unpacked first");
    return binary;
  }
  try {
    reader_for(binary.format, head)(source, context, binary);
  } catch (const Dropped& dropped) {
    // What was found so far may have the wrong roles, and so the wrong verdict.
    binary.containers.clear();
    binary.unknown = dropped.cause;
  }
  if (context.archive_depth == 0) complete(binary);
  return binary;
}

const char* to_string(Compression compression) {
  return name_of(compression, "none", "lz4", "zstd", "concat");
}

const char* to_string(Role role) {
  return name_of(role, "registered", "linked", "relocatable", "device_runtime", "loose", "bare",
                 "embedded");
}

const char* to_string(Format format) {
  return name_of(format, "elf", "object", "archive", "thin_archive", "fatbin", "cubin", "ptx",
                 "windows", "zip", "tar", "compressed", "other", "ltoir");
}

Summary summarize(const Binary& binary) {
  Summary summary;
  summary.unknown = binary.unknown;
  for (const Container& container : binary.containers) {
    if (container.role != Role::bare && container.role != Role::embedded) ++summary.containers;
    summary.images += container.images.size();
    for (const Image& image : container.images) {
      if (image.has_code && container.role != Role::device_runtime) add_image(summary, image);
    }
  }
  for (const TargetSize& size : summary.sizes) {
    if (size.target.kind == ImageKind::cubin) summary.cubin.push_back(size.target);
    if (size.target.kind == ImageKind::ptx) summary.ptx.push_back(size.target);
    if (size.target.kind == ImageKind::lto) summary.lto.push_back(size.target);
  }
  for (const auto& compiler : kRuntimeCompilers) {
    const auto is_it = [&](std::string_view name) {
      const NvidiaLibrary* library = find_nvidia_library(name);
      return library != nullptr && library->product == compiler;
    };
    if (is_it(binary.soname.value_or("")) || any(binary.needed, is_it)) {
      summary.runtime_compilers.emplace_back(compiler);
    }
  }
  return summary;
}

bool has_device_code(const Binary& binary) {
  return binary.unknown || any(binary.containers, [](const Container& container) {
           return any(container.images, [](const Image& image) { return image.has_code; });
         });
}

}  // namespace cuprobe
