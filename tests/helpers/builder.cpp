#include "helpers/builder.hpp"

#include <lz4.h>
#include <zstd.h>

#include "core/nvidia/releases.hpp"
#include "helpers/files.hpp"

namespace cuprobe::test {
namespace {

std::string payload_of(const Entry& entry) {
  if (entry.target.kind != ImageKind::ptx) {
    static const std::string cubin = read_file(fixture("samples/12.0/k_90a.cubin"));
    return cubin;
  }
  std::string text =
      ".version " + to_string(entry.ptx_version) + "\n.target " +
      (entry.text_target.empty() ? sm_name(entry.target.capability) : entry.text_target) +
      "\n.address_size 64\n";
  if (entry.has_code) text += ".visible .entry " + entry.kernel + "()\n{\nret;\n}\n";
  return text + '\0';
}

std::string compress(const std::string& bytes, Compression compression) {
  if (compression == Compression::none) return bytes;
  std::string out(2 * bytes.size() + 256, '\0');
  if (compression == Compression::zstd) {
    out.resize(ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), 1));
  } else {
    out.resize(static_cast<std::size_t>(LZ4_compress_default(
        bytes.data(), out.data(), static_cast<int>(bytes.size()), static_cast<int>(out.size()))));
  }
  return out;
}

}  // namespace

Target target_named(const std::string& name) {
  const int number = std::stoi(name.substr(name.find('_') + 1));
  Target target{ImageKind::cubin, {number / 10, number % 10}, Suffix::none};
  if (name[0] == 'c') target.kind = ImageKind::ptx;
  if (name[0] == 'l') target.kind = ImageKind::lto;
  if (name.back() == 'a') target.suffix = Suffix::architecture;
  if (name.back() == 'f') target.suffix = Suffix::family;
  return target;
}

std::string bytes_of(const Entry& entry) {
  constexpr std::uint16_t kKinds[] = {2, 1, 8, 0x40, 0x80, 0x400};
  constexpr std::uint64_t kSuffixFlags[] = {0, 0x200000, 0x100000};
  constexpr std::uint64_t kCompressionFlags[] = {0, 0x2000, 0x8000};

  const Target& target = entry.target;
  const std::string payload = payload_of(entry);
  std::string stored = compress(payload, entry.compression);
  std::string header(64 + entry.extra_header_bytes, '\0');
  if (entry.compression != Compression::none) {
    put<std::uint32_t>(header, 0x10, stored.size());
    put<std::uint64_t>(header, 0x38, payload.size());
  }
  stored.resize((stored.size() + 7) / 8 * 8);

  const PtxVersion version = target.kind == ImageKind::ptx ? entry.ptx_version : PtxVersion{1, 7};
  put(header, 0x00, kKinds[static_cast<int>(target.kind)]);
  put<std::uint16_t>(header, 0x02, 0x0101);
  put<std::uint32_t>(header, 0x04, header.size());
  put<std::uint64_t>(header, 0x08, stored.size());
  put<std::uint16_t>(header, 0x18, version.minor);
  put<std::uint16_t>(header, 0x1A, version.major);
  put<std::uint32_t>(header, 0x1C, target.capability.major * 10 + target.capability.minor);
  put(header, 0x28,
      0x11 | kSuffixFlags[static_cast<int>(target.suffix)] |
          kCompressionFlags[static_cast<int>(entry.compression)]);
  return header + stored;
}

std::string container_of(const std::string& entries) {
  std::string header(16, '\0');
  put<std::uint32_t>(header, 0, 0xBA55ED50);
  put<std::uint16_t>(header, 4, 1);
  put<std::uint16_t>(header, 6, 16);
  put<std::uint64_t>(header, 8, entries.size());
  return header + entries;
}

std::string container_for(const std::string& targets) {
  std::string entries;
  for (const std::string& name : words(targets)) entries += bytes_of({target_named(name)});
  return container_of(entries);
}

Binary binary_of(const std::vector<std::string>& units) {
  Binary binary;
  binary.format = Format::elf;
  for (const std::string& unit : units) {
    Container& container = binary.containers.emplace_back();
    for (const std::string& name : words(unit)) {
      Image& image = container.images.emplace_back();
      image.target = target_named(name);
      if (image.target.kind == ImageKind::ptx) image.ptx_version = PtxVersion{7, 0};
    }
  }
  return binary;
}

}  // namespace cuprobe::test
