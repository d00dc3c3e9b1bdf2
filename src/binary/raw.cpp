// Files that are device code themselves, and files of no known format.
#include "arch/spelling.hpp"
#include "binary/cubin.hpp"
#include "binary/formats.hpp"
#include "binary/ptx.hpp"
#include "binary/search.hpp"
#include "support/limits.hpp"

namespace cuprobe {
namespace {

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

void add_bare(Image image, Contents contents, Source& source, const ReadContext& context,
              Binary& binary) {
  binary.containers.push_back(
      hold_bare(std::move(image), std::move(contents), source.size(), context.options.decode_all));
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

}  // namespace

void read_raw_fatbin(Source& source, const ReadContext& context, Binary& binary) {
  FoundCode found(source, depth_for(context.options));
  found.claim({0, source.size()}, Role::registered);
  binary.containers = found.take_containers();
}

void read_raw_cubin(Source& source, const ReadContext& context, Binary& binary) {
  BareCubin cubin = read_bare_cubin(source);
  Image image;
  image.target = cubin.target;
  add_bare(image, std::move(cubin.contents), source, context, binary);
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
  Image image;
  image.target = *target;
  image.ptx_version = module.version;
  add_bare(image, std::move(module.contents), source, context, binary);
}

void read_raw_lto_ir(Source& source, const ReadContext& context, Binary& binary) {
  Image image;
  image.target = target_of_lto_ir(source.read_some({0, kKiB}));
  Contents contents;
  contents.has_code = true;  // What follows the header is obfuscated.
  add_bare(image, contents, source, context, binary);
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

}  // namespace cuprobe
