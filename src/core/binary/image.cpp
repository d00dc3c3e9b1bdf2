#include "core/binary/image.hpp"

#include <array>

#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/window.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

/// The layout of e_flags and e_version changed with this ABI version, in CUDA 12.8 and 13.
constexpr int kNewAbi = 8;
constexpr unsigned char kEntryFlag = 0x10;
/// Holds the compiler's banner and command line.
constexpr std::string_view kToolsNote = ".note.nv.tkinfo";

/// The empty tag objects that merely including Thrust, CUB or libcu++ puts into device memory.
/// They would make a unit of every host-only `.cu` file that does. Every tile cubin has a variable
/// of nvcc's too.
bool is_placeholder(std::string_view variable) {
  if (variable == "___NV_TILE_LAUNCH_META_DATA___") return true;
  return contains(variable, "_INTERNAL_") &&
         (contains(variable, "4cuda") || contains(variable, "6thrust") ||
          contains(variable, "3cub") || contains(variable, "4cute"));
}

/// Also, old toolkits give every translation unit weak stand-ins for cudaMalloc and its like.
bool is_stand_in(std::string_view function, bool weak) {
  return function == kDummyKernel || (weak && starts_with(function, "cuda"));
}

std::string_view after(std::string_view text, std::string_view marker) {
  const auto at = find_marker(text, marker);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + marker.size());
}

constexpr std::string_view kBanner = "Cuda compilation tools, release ";

/// `notes` is any part of the cubin that may hold its compiler's banner.
Contents read_header(const ElfHeader& header, std::string_view section_names,
                     std::string_view notes) {
  Contents contents;
  contents.relocatable = header.e_type == kEtRel;
  if (header.e_ident[kEiAbiVersion] >= kNewAbi) {
    std::string_view release = after(notes, kBanner);
    contents.toolkit = consume_version<CudaVersion>(release);
    // The notes may lie past a prefix, but their names come first.
    const std::string_view names = section_names.substr(0, 512);
    if (contains(names, ".note.nv.cuver")) contents.toolkit_major = 12;
    if (contains(names, ".note.nv.cuinfo")) contents.toolkit_major = 13;
  } else if (header.e_version >= 50 && header.e_version < 130) {
    const auto number = static_cast<int>(header.e_version);
    contents.toolkit = CudaVersion{number / 10, number % 10};
  }
  if (contents.toolkit) contents.toolkit_major = contents.toolkit->major;
  return contents;
}

/// Bank 0 holds a kernel's parameters, not the user's variables.
bool holds_variables(std::string_view section) {
  return starts_with(section, ".nv.global") ||
         (starts_with(section, ".nv.constant") && !starts_with(section, ".nv.constant0"));
}

/// Empty where there is none.
std::string read_section(Source& source, const Elf& elf, std::string_view name) {
  const ElfSection* section = elf.find_section(name);
  return section != nullptr ? source.read_all(range_of(*section), "a section") : std::string();
}

Elf read_cubin_sections(Source& source) {
  Elf elf;
  elf.header = source.read_value<ElfHeader>(0, "the ELF header");
  if (!Range{elf.header.e_phoff, elf.header.e_phnum * sizeof(ElfSegment)}.fits(source.size())) {
    fail_damaged(elf.header.e_phoff, "the program header table is cut short");
  }
  read_sections(source, elf);
  if (elf.sections.empty()) fail_damaged(offsetof(ElfHeader, e_shoff), "it has no sections");
  return elf;
}

/// Attribute 9 of `.nv.compat`, a run of records {u8 format, u8 attribute, u16 value}.
bool says_architecture_specific(std::string_view records) {
  constexpr char kFormatWithData = 4;
  for (std::size_t at = 0; at + 4 <= records.size();) {
    const auto value = load<std::uint16_t>(records, at + 2);
    if (records[at + 1] == 9) return value == 1;
    at += 4 + (records[at] == kFormatWithData ? value : 0);
  }
  return false;
}

Contents read_contents(Source& source, const Elf& elf, std::string_view tools) {
  Contents contents = read_header(elf.header, elf.section_names, tools);
  const ElfSection* table = find_with(elf.sections, &ElfSection::sh_type, kShtSymtab);
  if (table == nullptr) return contents;
  if (table->sh_link >= elf.sections.size()) {
    fail_damaged(table->sh_offset, "its symbols have no names");
  }
  const std::string symbols = source.read_all(range_of(*table), "a section");
  const std::string names = source.read_all(range_of(elf.sections[table->sh_link]), "a section");

  // Symbols can share one long name; a real cubin's names cannot outgrow it.
  std::size_t name_bytes = 0;
  for (std::size_t at = 0; at + sizeof(ElfSymbol) <= symbols.size(); at += sizeof(ElfSymbol)) {
    const auto symbol = load<ElfSymbol>(symbols, at);
    const int type = symbol.type();
    if (symbol.st_shndx == kShnUndef || type == kSttSection || type == kSttNotype) continue;
    const std::string_view name = name_at(names, symbol.st_name);
    if (type == kSttFunc) {
      if (is_stand_in(name, symbol.binding() == kStbWeak)) continue;
      contents.has_code = true;
      if ((symbol.st_other & kEntryFlag) == 0) continue;
      name_bytes += name.size();
      if (name_bytes > source.size()) fail_damaged(table->sh_offset, "its kernels' names overlap");
      contents.kernels.push_back({std::string(name), symbol.st_size});
    } else if (!is_placeholder(name)) {
      contents.has_code |= symbol.st_shndx == kShnCommon ||
                           (symbol.st_shndx < elf.sections.size() &&
                            holds_variables(elf.name_of(elf.sections[symbol.st_shndx])));
    }
  }
  return contents;
}

Target read_target(Source& source, const Elf& elf, std::string_view tools) {
  const std::uint32_t flags = elf.header.e_flags;
  const bool new_abi = elf.header.e_ident[kEiAbiVersion] >= kNewAbi;
  const auto number = static_cast<int>((new_abi ? flags >> 8 : flags) & 0xFF);
  if (number < 10) fail_damaged(offsetof(ElfHeader, e_flags), "it names no architecture");
  Target target{ImageKind::cubin, capability_from_number(number), Suffix::none};

  // In the old ABI, the same bit means something else before sm_90.
  const bool flagged = new_abi ? (flags & 0x8) != 0 : (flags & 0x800) != 0 && number == 90;
  // Only the recorded command line shows an `f`.
  std::string_view option = after(tools, "-arch sm_");
  if (flagged || says_architecture_specific(read_section(source, elf, ".nv.compat"))) {
    target.suffix = Suffix::architecture;
  } else if (const auto named = consume_target(option, ImageKind::cubin)) {
    target.suffix = named->suffix;
  }
  return target;
}

/// A table, because every character of every small PTX image is looked up.
constexpr auto kWordParts = [] {
  std::array<bool, 256> parts{};
  for (char c = 0; c < 127; ++c) {
    parts[c] = is_letter(c) || is_digit(c) || c == '_' || c == '$' || c == '%' || c == '.';
  }
  return parts;
}();

/// What can open or close a group, a comment or a string.
constexpr auto kMarks = [] {
  std::array<bool, 256> marks{};
  for (const char c : std::string_view("{}()/\"")) marks[c] = true;
  return marks;
}();

bool is_word_part(char c) { return kWordParts[static_cast<unsigned char>(c)]; }

/// Hands out a file's text in pieces that end between words, and at a line's end where they can.
class Pieces {
 public:
  Pieces(Source& source, std::uint64_t most)
      : source_(source), most_(most), lead_(source.read_some({0, 4})) {}

  /// Empty at the end. Valid until the next call.
  std::string_view next() {
    text_.erase(0, handed_out_);
    if (!ended_) read_more();
    std::size_t last = std::string::npos;
    if (!ended_) last = text_.find_last_of("\r\n");
    if (!ended_ && last == std::string::npos) last = text_.find_last_of(" \t");
    handed_out_ = last == std::string::npos ? text_.size() : last + 1;
    return std::string_view(text_).substr(0, handed_out_);
  }

 private:
  void read_more() {
    const std::uint64_t size = std::min(kMiB, most_ - offset_);
    const std::string bytes = source_.read_some({offset_, size});
    // Only the first bytes of a file show its encoding.
    const std::string more =
        offset_ == 0 ? to_utf8(bytes) : to_utf8(lead_ + bytes).substr(to_utf8(lead_).size());
    const std::size_t nul = more.find('\0');
    text_.append(more, 0, nul);
    offset_ += size;
    ended_ = bytes.size() < size || offset_ == most_ || nul != std::string::npos;
  }

  Source& source_;
  std::uint64_t most_;
  std::string lead_;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::string text_;
  std::size_t handed_out_ = 0;
};

/// Words, strings and single characters, without space and comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text), received_(text.size()) {}
  explicit Tokens(Pieces& pieces) : pieces_(&pieces) {}

  /// Empty at the end. Valid until the next call.
  std::string_view next() {
    skip_space();
    std::size_t length = std::min<std::size_t>(1, rest_.size());
    if (starts_with(rest_, "\"")) {
      length = std::min(rest_.find_first_of("\"\n", 1), rest_.size() - 1) + 1;
    } else if (length > 0 && is_word_part(rest_[0])) {
      while (length < rest_.size() && is_word_part(rest_[length])) ++length;
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return token;
  }

  /// Passes the bracket that closes one just read. False where the text ends first.
  bool skip_group(char open, char close) {
    for (std::size_t depth = 1; depth > 0;) {
      // Most of a module is instructions, which need not be taken apart.
      std::size_t plain = 0;
      while (plain < rest_.size() && !kMarks[static_cast<unsigned char>(rest_[plain])]) ++plain;
      rest_.remove_prefix(plain);
      const std::string_view token = next();
      if (token.empty()) return false;
      if (token[0] == open) ++depth;
      if (token[0] == close) --depth;
    }
    return true;
  }

  std::uint64_t position() const { return received_ - rest_.size(); }
  /// Nothing follows the last token, so it may have been cut.
  bool is_at_edge() const { return rest_.empty(); }

 private:
  bool has_text() {
    if (rest_.empty() && pieces_ != nullptr) {
      rest_ = pieces_->next();
      received_ += rest_.size();
    }
    return !rest_.empty();
  }

  /// Passes the next end that `find` sees in a piece, which has `length` bytes.
  template <class Find>
  void skip_past(std::size_t length, Find find) {
    while (has_text()) {
      const std::size_t at = find();
      rest_.remove_prefix(at != std::string_view::npos ? at + length : rest_.size());
      if (at != std::string_view::npos) return;
    }
  }

  void skip_space() {
    while (has_text()) {
      if (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r')) {
        rest_.remove_prefix(1);
      } else if (consume(rest_, "//")) {
        skip_past(1, [&] { return rest_.find_first_of("\r\n"); });
      } else if (consume(rest_, "/*")) {
        skip_past(2, [&] { return rest_.find("*/"); });
      } else {
        return;
      }
    }
  }

  Pieces* pieces_ = nullptr;
  std::string_view rest_;
  std::uint64_t received_ = 0;
};

struct Declaration {
  std::string name;
  bool has_body = false;
  bool complete = false;
};

/// Reads to the semicolon, or to the end of the body or initialiser.
Declaration read_declaration(Tokens& tokens) {
  Declaration declaration;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == ";" || token == "{") {
      declaration.has_body = token == "{";
      declaration.complete = !declaration.has_body || tokens.skip_group('{', '}');
      break;
    }
    if (token == "(") {
      tokens.skip_group('(', ')');
      continue;
    }
    const bool is_name = is_word_part(token[0]) && token[0] != '.' && !is_digit(token[0]);
    if (declaration.name.empty() && is_name && !tokens.is_at_edge()) {
      declaration.name = token.substr(0, limits::kNameBytes);
    }
  }
  return declaration;
}

PtxModule read_module(Tokens tokens) {
  PtxModule module;
  module.complete = true;
  Contents& contents = module.contents;
  std::string pending;  // The linkage that the last token gave, if it gave one.
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    const bool gives_linkage = token == ".visible" || token == ".weak" || token == ".extern";
    const std::string linkage = std::exchange(pending, gives_linkage ? token : "");
    if (token == ".version") {
      std::string_view number = tokens.next();
      module.version = consume_version<PtxVersion>(number);
    } else if (consume(token, "sm_")) {
      if (!contents.ptx_target) contents.ptx_target = consume_target(token, ImageKind::ptx);
    } else if (token == "{") {  // Debug data.
      module.complete = tokens.skip_group('{', '}');
    } else if (token == ".entry" || token == ".func") {
      const bool is_kernel = token == ".entry";
      const std::uint64_t start = tokens.position();
      Declaration function = read_declaration(tokens);
      module.complete = function.complete;
      if (!function.has_body || is_stand_in(function.name, linkage == ".weak")) continue;
      contents.has_code = true;
      if (!is_kernel) continue;
      contents.kernels.push_back({std::move(function.name), tokens.position() - start});
    } else if (token == ".global" || token == ".const") {
      const Declaration variable = read_declaration(tokens);
      module.complete = variable.complete;
      contents.has_code |= linkage != ".extern" && !is_placeholder(variable.name);
    }
  }
  if (!pending.empty()) module.complete = false;
  return module;
}

}  // namespace

bool is_cubin(std::string_view head) {
  constexpr std::size_t kMachineAt = offsetof(ElfHeader, e_machine);
  return is_elf64(head) && head.size() >= kMachineAt + sizeof(std::uint16_t) &&
         load<std::uint16_t>(head, kMachineAt) == kEmCuda;
}

Contents read_cubin(std::string_view bytes) {
  BufferSource source(bytes);
  const Elf elf = read_cubin_sections(source);
  return read_contents(source, elf, read_section(source, elf, kToolsNote));
}

BareImage read_bare_cubin(Source& source) {
  // The names and symbols come first, the notes after any debug data, and the sections last.
  source.keep({0, 32 * kMiB});
  keep_around(source, kBanner.substr(0, kLongestMarker));
  source.keep({source.read_value<ElfHeader>(0, "the ELF header").e_shoff, 16 * kMiB});
  const Elf elf = read_cubin_sections(source);
  const std::string tools = read_section(source, elf, kToolsNote);
  return {read_target(source, elf, tools), read_contents(source, elf, tools)};
}

Contents read_cubin_start(std::string_view prefix) {
  Contents contents = read_header(load<ElfHeader>(prefix), prefix, prefix);
  contents.has_code = true;
  // The section names come first, and every function has a section ".text.NAME".
  constexpr std::string_view kText("\0.text.", 7);
  constexpr std::size_t kEnough = 4;
  for (auto rest = after(prefix, kText); !rest.empty() && contents.kernels.size() < kEnough;
       rest = after(rest, kText)) {
    const std::string_view name = name_at(rest, 0);
    const bool is_helper = starts_with(name, "__") || contains(name, "$");
    const bool is_new = find_with(contents.kernels, &Kernel::mangled_name, name) == nullptr;
    if (name.size() < rest.size() && !is_helper && is_new) {
      contents.kernels.push_back({std::string(name), 0});
    }
  }
  return contents;
}

std::optional<bool> starts_as_ptx(std::string_view head) {
  Tokens tokens(head);
  const std::string_view first = tokens.next();
  std::string_view second = tokens.next();
  if (tokens.is_at_edge() && (first == "/" || starts_with(".version", first)) &&
      !contains(second, ".")) {
    return std::nullopt;
  }
  return first == ".version" && consume_number(second) && starts_with(second, ".");
}

PtxModule read_ptx(std::string_view text) {
  return read_module(Tokens(text.substr(0, text.find('\0'))));
}

PtxModule read_ptx(Source& source, std::uint64_t most) {
  Pieces pieces(source, most);
  return read_module(Tokens(pieces));
}

}  // namespace cuprobe
