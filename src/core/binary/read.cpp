// Recognises a file's format, and hands it to that format's reader.
#include "core/binary/read.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/target.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/binary/coff.hpp"
#include "core/binary/container.hpp"
#include "core/binary/cubin.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/fatbin.hpp"
#include "core/binary/image.hpp"
#include "core/binary/packing.hpp"
#include "core/binary/ptx.hpp"
#include "core/binary/search.hpp"
#include "core/binary/stream_source.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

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
constexpr Reader kArchiveReader = kIsTwoFiles ? leave_unread : read_static_archive;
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

}  // namespace

Format identify(std::string_view head) {
  if (is_cubin(head)) return Format::cubin;
  if (is_elf64(head)) {
    return clip(head, {offsetof(ElfHeader, e_type), 2}) == "\1\0"sv ? Format::object : Format::elf;
  }
  for (const auto& [signature, format] : kSignatures) {
    if (starts_with(head, signature)) return format;
  }
  if (const auto packing = recognise_packing(head)) return format_of(*packing);
  if (is_pe(head)) return Format::windows;
  if (is_coff_object(head)) return Format::object;
  return starts_as_ptx(to_utf8(head)).value_or(false) ? Format::ptx : Format::other;
}

Binary read_binary(Source& source, const ReadContext& context) {
  const std::string head = read_head(source);
  refuse_cut_magic(head);
  Binary binary;
  binary.format = identify(head);
  if (const auto packing = recognise_packing(head)) {
    binary.unknown = cat(*packing, ", which has to be unpacked first");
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
                 "embedded", "text");
}

const char* to_string(Format format) {
  return name_of(format, "elf", "windows", "object", "archive", "thin_archive", "fatbin", "cubin",
                 "ptx", "ltoir", "zip", "tar", "compressed", "other");
}

}  // namespace cuprobe
