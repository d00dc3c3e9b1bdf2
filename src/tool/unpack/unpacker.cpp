// Feeds a Stream to libarchive, and turns its entries and errors into ours.
#include "tool/unpack/unpacker.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/packing.hpp"
#include "tool/os/locale.hpp"
#include "tool/unpack/libarchive.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {
namespace {

const Libarchive& lib() {
  static const Libarchive bound = bind_libarchive();
  return bound;
}

struct Codec {
  Packing packing;
  int (*Libarchive::*enable)(archive*);
  int filter = ARCHIVE_FILTER_NONE;
};

constexpr Codec kCodecs[] = {
    {Packing::zip, &Libarchive::read_support_format_zip_streamable},
    {Packing::tar, &Libarchive::read_support_format_tar},
    {Packing::cpio, &Libarchive::read_support_format_cpio},
    {Packing::deb, &Libarchive::read_support_format_ar},
    {Packing::iso9660, &Libarchive::read_support_format_iso9660},
    {Packing::seven_zip, &Libarchive::read_support_format_7zip},
    {Packing::rar, &Libarchive::read_support_format_rar},
    {Packing::rar5, &Libarchive::read_support_format_rar5},
    {Packing::cab, &Libarchive::read_support_format_cab},
    {Packing::lha, &Libarchive::read_support_format_lha},
    {Packing::warc, &Libarchive::read_support_format_warc},
    {Packing::bzip2, &Libarchive::read_support_filter_bzip2, ARCHIVE_FILTER_BZIP2},
    {Packing::xz, &Libarchive::read_support_filter_xz, ARCHIVE_FILTER_XZ},
    {Packing::lzma, &Libarchive::read_support_filter_lzma, ARCHIVE_FILTER_LZMA},
    {Packing::lzip, &Libarchive::read_support_filter_lzip, ARCHIVE_FILTER_LZIP},
    {Packing::zstd, &Libarchive::read_support_filter_zstd, ARCHIVE_FILTER_ZSTD},
    {Packing::lz4, &Libarchive::read_support_filter_lz4, ARCHIVE_FILTER_LZ4},
    {Packing::compress, &Libarchive::read_support_filter_compress, ARCHIVE_FILTER_COMPRESS},
    {Packing::uuencode, &Libarchive::read_support_filter_uu, ARCHIVE_FILTER_UU},
    {Packing::rpm, &Libarchive::read_support_filter_rpm, ARCHIVE_FILTER_RPM},
};

using ArchiveHandle = std::unique_ptr<archive, decltype(&archive_read_free)>;

ArchiveHandle new_reader() {
  ArchiveHandle reader(lib().read_new(), lib().read_free);
  if (!reader) throw std::bad_alloc();
  return reader;
}

/// A name that is not valid UTF-8 is to be had only as it stands.
std::optional<std::string> name_in(archive_entry* entry, const char* (*as_utf8)(archive_entry*),
                                   const char* (*as_is)(archive_entry*)) {
  const char* name = as_utf8(entry);
  if (name == nullptr) name = as_is(entry);
  if (name == nullptr) return std::nullopt;
  return std::string(std::string_view(name).substr(0, limits::kNameBytes));
}

class LibarchiveUnpacker final : public Unpacker {
 public:
  LibarchiveUnpacker(Stream& packed, Source* whole, const Codec& codec)
      : packed_(packed), whole_(whole), packing_(codec.packing) {
    archive* reader = reader_.get();
    const bool is_filter = codec.filter != ARCHIVE_FILTER_NONE;
    if (is_filter) {
      lib().read_support_format_raw(reader);
      lib().read_support_format_empty(reader);
    }
    // An appended filter runs exactly once: those that libarchive stacks by itself would escape our
    // limits. That for .Z reads as soon as it is appended, before there is anything to read from.
    const bool appends = is_filter && packing_ != Packing::compress;
    check(appends ? lib().read_append_filter(reader, codec.filter) : (lib().*codec.enable)(reader));
    if (whole_ != nullptr) lib().read_set_seek_callback(reader, seek);
    check(lib().read_open(reader, this, nullptr, whole_ != nullptr ? feed_whole : feed, nullptr));
    // A stream that breaks off within its first block passes for an empty one, but leaves an error.
    if (is_filter && lib().error_string(reader) != nullptr) fail_with_its_error();
  }

  std::optional<Member> next() override {
    while (ready_.empty() && !ended_) read_header();
    if (ready_.empty()) return std::nullopt;
    Member member = std::move(ready_.front());
    ready_.pop_front();
    return member;
  }

  std::size_t read(char* buffer, std::size_t size) override {
    if (ended_) return 0;
    const la_ssize_t got = lib().read_data(reader_.get(), buffer, size);
    if (got < 0) fail_with_its_error();
    return static_cast<std::size_t>(got);
  }

  bool met_end_marker() override {
    return lib().filter_bytes(reader_.get(), -1) > lib().read_header_position(reader_.get());
  }

  void put_back_rest() override {
    std::uint64_t unused = fed_ - static_cast<std::uint64_t>(lib().filter_bytes(reader_.get(), -1));
    for (const Block* block : {&block_, &previous_block_}) {
      const std::size_t part = std::min<std::uint64_t>(unused, block->size);
      packed_.put_back({block->bytes.data() + block->size - part, part});
      unused -= part;
    }
  }

 private:
  struct Block {
    std::vector<char> bytes = std::vector<char>(64 * kKiB);
    std::size_t size = 0;
  };

  void read_header() {
    const Utf8Locale locale;  // libarchive converts names to it, and loses those that it cannot.
    archive_entry* entry = nullptr;
    const int status = lib().read_next_header(reader_.get(), &entry);
    if (status == ARCHIVE_EOF) return end();
    // A warning is about a name's encoding, but in an ISO image about a file that is left out.
    if (status != ARCHIVE_WARN || packing_ == Packing::iso9660) check(status);
    Member member = member_of(entry);
    if (packing_ == Packing::cpio && lib().entry_nlink(entry) > 1) return add_linked(member);
    ready_.push_back(std::move(member));
  }

  Member member_of(archive_entry* entry) {
    Member member;
    member.name = name_in(entry, lib().entry_pathname_utf8, lib().entry_pathname)
                      .value_or(cat("(unreadable name ", headers_ + 1, ')'));
    ++headers_;
    const auto type = lib().entry_filetype(entry);
    if (type == AE_IFREG || type == 0) member.type = Member::Type::file;  // ar may state none.
    if (type == AE_IFDIR) member.type = Member::Type::folder;
    const auto hard = name_in(entry, lib().entry_hardlink_utf8, lib().entry_hardlink);
    const auto symbolic = name_in(entry, lib().entry_symlink_utf8, lib().entry_symlink);
    if (hard && !hard->empty()) {
      member.type = Member::Type::hard_link;
      member.link_target = *hard;
    } else if (symbolic && type == AE_IFLNK) {
      member.type = Member::Type::symbolic_link;
      member.link_target = *symbolic;
    }
    if (lib().entry_size_is_set(entry) != 0) member.size_bytes = lib().entry_size(entry);
    return member;
  }

  /// cpio may store a file's data with the last of its names, where tar stores it with the first.
  void add_linked(Member& member) {
    const bool has_data = member.size_bytes.value_or(0) > 0;
    const bool is_link = member.type == Member::Type::hard_link;
    const auto earlier = is_link ? awaiting_data_.find(member.link_target) : awaiting_data_.end();
    if (member.type == Member::Type::file && !has_data) {
      awaiting_data_[member.name].push_back(member.name);
    } else if (earlier == awaiting_data_.end()) {
      ready_.push_back(member);
    } else if (!has_data) {
      earlier->second.push_back(member.name);
    } else {
      ready_.push_back({member.name, Member::Type::file, "", member.size_bytes});
      for (const std::string& name : earlier->second) {
        ready_.push_back({name, Member::Type::hard_link, member.name, {}});
      }
      awaiting_data_.erase(earlier);
    }
  }

  void end() {
    ended_ = true;
    for (const auto& [first, names] : awaiting_data_) {
      for (const std::string& name : names) ready_.push_back({name, Member::Type::file, "", 0});
    }
  }

  static la_ssize_t feed(archive* /*reader*/, void* data, const void** bytes) {
    auto& self = *static_cast<LibarchiveUnpacker*>(data);
    Block& block = self.previous_block_;
    *bytes = block.bytes.data();
    // Whole blocks, so that what libarchive looks ahead at lies within the last two.
    std::size_t size = 0;
    while (const std::size_t got =
               self.packed_.read(block.bytes.data() + size, block.bytes.size() - size)) {
      size += got;
    }
    if (size == 0) return self.packed_.failure() ? ARCHIVE_FATAL : 0;
    block.size = size;
    self.fed_ += size;
    std::swap(self.block_, self.previous_block_);
    return static_cast<la_ssize_t>(size);
  }

  static la_ssize_t feed_whole(archive* /*reader*/, void* data, const void** bytes) {
    auto& self = *static_cast<LibarchiveUnpacker*>(data);
    std::vector<char>& block = self.block_.bytes;
    const auto got =
        guarded("", [&] { return self.whole_->read(self.fed_, block.data(), block.size()); });
    if (!got) return ARCHIVE_FATAL;
    *bytes = block.data();
    self.fed_ += *got;
    return static_cast<la_ssize_t>(*got);
  }

  static la_int64_t seek(archive* /*reader*/, void* data, la_int64_t offset, int whence) {
    auto& self = *static_cast<LibarchiveUnpacker*>(data);
    if (whence == SEEK_SET) self.fed_ = 0;
    if (whence == SEEK_END) self.fed_ = self.whole_->size();
    self.fed_ += static_cast<std::uint64_t>(offset);
    return self.fed_ <= INT64_MAX ? static_cast<la_int64_t>(self.fed_) : ARCHIVE_FATAL;
  }

  void check(int status) const {
    if (status != ARCHIVE_OK) fail_with_its_error();
  }

  [[noreturn]] void fail_with_its_error() const {
    const char* words = lib().error_string(reader_.get());
    const std::string_view cause = words != nullptr ? trim(words) : "it cannot be unpacked";
    // Its error numbers do not tell these from damage.
    if (contains(cause, "requires too much memory")) {
      fail(ErrorCode::over_limit, "its zstd window is over the limit of 128 MiB");
    }
    if (contains(lower(cause), "memory") || contains(lower(cause), "allocat")) {
      throw std::bad_alloc();
    }
    packed_.fail_here(cause);
  }

  Stream& packed_;
  Source* whole_;
  Packing packing_;
  Block block_;
  Block previous_block_;
  std::uint64_t fed_ = 0;
  ArchiveHandle reader_ = new_reader();
  std::uint64_t headers_ = 0;
  std::deque<Member> ready_;
  std::map<std::string, std::vector<std::string>> awaiting_data_;  ///< By the first name.
  bool ended_ = false;
};

}  // namespace

std::optional<std::string> why_not_unpacked(Packing packing) {
  if (lib().failure) return lib().failure;
  const Codec* codec = find_with(kCodecs, &Codec::packing, packing);
  // A warning means that it would run another program.
  if (codec != nullptr && (lib().*codec->enable)(new_reader().get()) == ARCHIVE_OK) {
    return std::nullopt;
  }
  return "this libarchive was built without support for it";
}

std::unique_ptr<Unpacker> open_unpacker(Stream& packed, Source* whole, Packing packing) {
  if (packing != Packing::seven_zip) whole = nullptr;
  const Codec* codec = find_with(kCodecs, &Codec::packing, packing);
  return std::make_unique<LibarchiveUnpacker>(packed, whole, *codec);
}

}  // namespace cuprobe
