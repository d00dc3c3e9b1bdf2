#include "tool/inventory/host_file.hpp"

namespace cuprobe {
namespace {

using CompilerKind = Compiler::Kind;

constexpr std::string_view kBanner = "Cuda compilation tools, release ";
constexpr std::string_view kNvrtcText = "NVRTC_ERROR_COMPILATION";
/// The banner, its version, and enough of what follows.
constexpr std::size_t kLineBytes = 64;

struct CompilerRow {
  std::string_view product;
  std::string_view call;
  CompilerKind kind;
};
constexpr CompilerRow kCompilers[] = {{"NVRTC", "nvrtcCompileProgram", CompilerKind::nvrtc},
                                      {"NVVM", "nvvmCompileProgram", CompilerKind::nvvm},
                                      {"nvJitLink", "nvJitLinkVersion", CompilerKind::nvjitlink}};

/// These carry the banner too, but compile nothing while a program runs.
constexpr std::string_view kTools[] = {"nvcc",     "nvlink",    "cicc",     "cudafe++", "cuobjdump",
                                       "nvdisasm", "fatbinary", "tileiras", "nvprune",  "cu++filt"};

std::optional<CompilerKind> kind_named(std::string_view name) {
  if (stem_of(name) == "ptxas" || starts_with(name, "ptxas-")) return CompilerKind::ptxas;
  const NvidiaLibrary* library = find_cuda_library(name);
  const CompilerRow* row =
      library != nullptr ? find_with(kCompilers, &CompilerRow::product, library->product) : nullptr;
  return row != nullptr ? std::optional(row->kind) : std::nullopt;
}

/// NVIDIA's own libraries and profilers use their private copies only as far as those can go.
bool may_hold_a_copy(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::string_view tool = name.substr(0, name.find_first_of(".-"));
  return find_nvidia_library(name) == nullptr && !contains(path, "/nsight") &&
         !starts_with(name, "libnvperf") && !includes(kTools, tool);
}

/// Removes "12.8, V12.8.93" from `text`.
std::optional<Compiler> consume_release(std::string_view& text) {
  const auto release = consume_version<CudaVersion>(text);
  if (!release || !consume(text, ", V") || consume_version<CudaVersion>(text) != release) return {};
  const auto build = consume(text, ".") ? consume_number(text) : std::nullopt;
  if (!build) return std::nullopt;
  return Compiler{CompilerKind::unnamed, false, *release, *build};
}

/// What a compiler made says so in the same words: PTX in a comment, a cubin in a note that goes
/// on with "Build", and a program's `--version` by quoting nvcc. In a compiler they stand alone.
bool stands_alone(char before, std::string_view after) {
  const bool follows_text = before == '\n' || (before >= ' ' && before <= '~');
  return !follows_text && starts_with(after, "\0"sv) && !starts_with(after, "\0Build"sv);
}

/// Searches the bytes of one file, as they pass.
class BannerSearch {
 public:
  explicit BannerSearch(std::string_view path)
      : named_as_(kind_named(file_name(path))), wants_more_(named_as_ || may_hold_a_copy(path)) {}

  /// Whether more bytes could change the answer.
  bool wants_more() const { return wants_more_; }

  void add(std::string_view bytes) {
    if (!wants_more_) return;
    recent_ += bytes.substr(0, kLineBytes);
    search(recent_);
    search(bytes);
    if (bytes.size() > kLineBytes) recent_ = bytes.substr(bytes.size() - kLineBytes);
    recent_.erase(0, recent_.size() - std::min(recent_.size(), kLineBytes));
  }

  std::optional<Compiler> finish() {
    add(std::string(kLineBytes, '\0'));
    if (found_) {
      found_->kind =
          named_as_.value_or(has_nvrtc_text_ ? CompilerKind::nvrtc : CompilerKind::unnamed);
      found_->is_static = !named_as_;
    }
    return found_;
  }

 private:
  void search(std::string_view bytes) {
    for (std::size_t at = 1; wants_more_ && at + kLineBytes <= bytes.size(); ++at) {
      const std::size_t distance = find_marker(bytes.substr(at), {kBanner, kNvrtcText});
      if (distance == std::string_view::npos) return;
      at += distance;
      std::string_view line = bytes.substr(at, kLineBytes);
      if (line.size() < kLineBytes) return;
      if (!consume(line, kBanner)) {
        has_nvrtc_text_ = true;
      } else if (const auto compiler = consume_release(line); compiler && !found_) {
        if (named_as_ || stands_alone(bytes[at - 1], line)) found_ = compiler;
      }
      wants_more_ = !(found_ && (named_as_ || has_nvrtc_text_));
    }
  }

  std::optional<CompilerKind> named_as_;
  bool wants_more_;
  bool has_nvrtc_text_ = false;
  std::string recent_{"\0", 1};  // A line may straddle two calls.
  std::optional<Compiler> found_;
};

/// Looks for a word in the bytes of one file, as they pass.
class WordSearch {
 public:
  explicit WordSearch(Markers words) : words_(words) {}

  void add(std::string_view bytes) {
    if (is_found_) return;
    const std::size_t overlap = words_.longest();
    recent_ += bytes.substr(0, overlap);
    is_found_ =
        find_marker(recent_, words_) < recent_.size() || find_marker(bytes, words_) < bytes.size();
    if (bytes.size() > overlap) recent_ = bytes.substr(bytes.size() - overlap);
    recent_.erase(0, recent_.size() - std::min(recent_.size(), overlap));
  }
  bool is_found() const { return is_found_; }

 private:
  Markers words_;
  std::string recent_;  // A word may straddle two calls.
  bool is_found_ = false;
};

constexpr std::string_view kCubinCall = "nvrtcGetCUBIN";

/// Constants are a small part of a file, and only they can hold the banner.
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

std::optional<Compiler> find_compiler(Source& source, BannerSearch banner, WordSearch& cubin_call) {
  if (!banner.wants_more()) return std::nullopt;
  const Range range = constants_of(source, source.read_some({0, 4 * kKiB}));
  Window window(source, range.end());
  for (std::uint64_t at = range.offset; banner.wants_more(); at += 128 * kKiB) {
    const std::string_view bytes = window.peek(at, 128 * kKiB);
    if (bytes.empty()) break;
    banner.add(bytes);
    cubin_call.add(bytes);
  }
  return banner.finish();
}

constexpr std::int64_t kDtVersym = 0x6FFFFFF0;
/// Keeps the work bounded where a hash table is damaged.
constexpr std::uint64_t kMaxSymbols = 2'000'000;

std::size_t symbol_hash(std::string_view name) { return std::hash<std::string_view>()(name); }

/// Only the hash table says how long the symbol table is. In GNU's, the last chain ends it.
std::uint64_t count_symbols(Source& source, const DynamicSection& dynamic) {
  constexpr const char* kWhat = "the symbol hash table";
  constexpr std::uint64_t kWord = sizeof(std::uint32_t);
  if (const auto table = dynamic.offset_of(kDtHash)) {
    return source.read_value<std::uint32_t>(*table + kWord, kWhat);
  }
  const auto table = dynamic.offset_of(kDtGnuHash);
  if (!table) fail_damaged(0, "there is no symbol hash table");
  struct Header {
    std::uint32_t buckets, first_symbol, bloom_words, bloom_shift;
  };
  const auto header = source.read_value<Header>(*table, kWhat);
  const Range buckets{*table + sizeof(Header) + header.bloom_words * sizeof(std::uint64_t),
                      std::min<std::uint64_t>(header.buckets, kMaxSymbols) * kWord};
  std::uint64_t last = 0;
  for (const auto first : source.read_array<std::uint32_t>(buckets, kWhat)) {
    last = std::max<std::uint64_t>(last, first);
  }
  if (last < header.first_symbol) return header.first_symbol;
  Window chains(source);
  const auto ends_chain = [&](std::uint64_t symbol) {
    const std::uint64_t at = buckets.offset + buckets.size + (symbol - header.first_symbol) * kWord;
    return (load<std::uint32_t>(chains.peek(at, kWord)) & 1) != 0;
  };
  while (last < kMaxSymbols && !ends_chain(last)) ++last;
  return last + 1;
}

struct SymbolEntry {
  std::uint32_t name;
  std::uint16_t version;
  bool is_defined;
};

/// The definitions and the references that are not weak, in the order of their names' offsets.
std::vector<SymbolEntry> read_entries(Source& source, const DynamicSection& dynamic) {
  const std::uint64_t count = count_symbols(source, dynamic);
  const auto table = dynamic.offset_of(kDtSymtab);
  if (!table || count > kMaxSymbols) fail_damaged(0, "the symbol table is missing or too long");
  std::vector<std::uint16_t> versions(count);
  if (const auto at = dynamic.offset_of(kDtVersym)) {
    versions = source.read_array<std::uint16_t>({*at, count * 2}, "the symbol versions");
  }
  std::vector<SymbolEntry> entries;
  Window window(source, *table + count * sizeof(ElfSymbol));
  for (std::uint64_t i = 1; i < count; ++i) {
    const auto symbol =
        load<ElfSymbol>(window.peek(*table + i * sizeof(ElfSymbol), sizeof(ElfSymbol)));
    const bool is_defined = symbol.st_shndx != kShnUndef;
    if (symbol.binding() == kStbLocal || (!is_defined && symbol.binding() == kStbWeak)) continue;
    entries.push_back({symbol.st_name, versions[i], is_defined});
  }
  std::sort(entries.begin(), entries.end(),
            [](SymbolEntry a, SymbolEntry b) { return a.name < b.name; });
  return entries;
}

bool is_cuda(std::string_view name) { return find_cuda_library(name) != nullptr; }

/// A symbol without a version, as all of NCCL's are, shows its library only by its prefix.
const std::string* library_by_prefix(std::string_view symbol, const Linkage& linkage) {
  // nvcc itself writes this call into each launch, and every runtime has it.
  const NvidiaLibrary* library = symbol == "cudaLaunchKernel" ? nullptr : library_of_symbol(symbol);
  if (library == nullptr) return nullptr;
  return find_first(linkage.needed,
                    [&](const auto& name) { return find_cuda_library(name) == library; });
}

/// Far more than all of CUDA's and PyTorch's libraries define.
constexpr std::size_t kMaxImports = 200'000;

/// Keeps all that a CUDA library defines, and of another file what looks like CUDA's or PyTorch's.
Symbols read_elf_symbols(Source& source, const DynamicSection& dynamic, const Linkage& linkage,
                         std::string_view own_name) {
  const bool is_cuda_library = is_cuda(own_name);
  const bool is_torch = is_torch_library(own_name);
  std::map<std::uint16_t, std::string> versions;  // The library that must define each.
  for (NeededVersion& version : read_needed_versions(source, dynamic)) {
    versions[version.number] = std::move(version.library);
  }
  const Range strings{dynamic.offset_of(kDtStrtab).value_or(0),
                      dynamic.value_of(kDtStrsz).value_or(0)};
  Window window(source, strings.offset + strings.size);
  Symbols symbols;
  for (const SymbolEntry& entry : read_entries(source, dynamic)) {
    const std::string_view bytes = window.peek(strings.offset + entry.name, limits::kNameBytes);
    const std::string_view name = bytes.substr(0, bytes.find('\0'));
    if (name.size() == bytes.size() && name.size() < limits::kNameBytes) {
      fail_damaged(strings.offset, "the names of the symbols are cut short");
    }
    if (entry.is_defined) {
      const bool is_kept = is_cuda_library || is_torch_symbol(name) ||
                           (!starts_with(name, "_Z") && library_of_symbol(name) != nullptr);
      if (is_kept) symbols.defined.push_back(symbol_hash(name));
      continue;
    }
    if (symbols.imports.size() == kMaxImports) continue;
    const auto version = versions.find(entry.version);
    const std::string* library =
        version != versions.end() ? &version->second : library_by_prefix(name, linkage);
    if (library != nullptr && is_cuda(*library)) {
      symbols.imports.push_back({std::string(name), *library});
    } else if (!is_torch && is_torch_symbol(name)) {
      symbols.imports.push_back({std::string(name), ""});
    }
  }
  return symbols;
}

/// On Windows, each import names its DLL.
Symbols read_pe_symbols(Source& source, const Coff& coff, std::string_view own_name) {
  Symbols symbols;
  for (const ImportedDll& dll : read_imported_dlls(source, coff)) {
    const bool is_torch = is_torch_library(dll.name) && !is_torch_library(own_name);
    if (!is_torch && !is_cuda(dll.name)) continue;
    for_each_import(source, coff, dll, [&](std::string_view name) {
      if (symbols.imports.size() == kMaxImports) fail_damaged(0, "it imports too much");
      symbols.imports.push_back({std::string(name), is_torch ? "" : dll.name});
    });
  }
  if (is_cuda(own_name) || is_torch_library(own_name)) {
    for_each_export(source, coff,
                    [&](std::string_view name) { symbols.defined.push_back(symbol_hash(name)); });
  }
  return symbols;
}

/// `read` gives the symbols, where they are of use and whole.
template <class Read>
void add_symbols(HostFile& file, std::string_view name, Read read) {
  const auto matters = [](std::string_view library) {
    return is_cuda(library) || is_torch_library(library);
  };
  if (!matters(name) && !any(file.linkage.needed, matters) && !file.compiler) return;
  Result<Symbols> symbols = guarded("", read);
  // No release of a library is empty, so that is a placeholder, of which we cannot tell anything.
  if (!symbols || (is_cuda(name) && symbols->defined.empty())) return;
  std::sort(symbols->defined.begin(), symbols->defined.end());
  file.symbols = std::move(*symbols);
  for (const CompilerRow& row : kCompilers) {
    const bool is_unnamed = file.compiler && file.compiler->kind == CompilerKind::unnamed;
    if (is_unnamed && file.symbols->defines(row.call)) file.compiler->kind = row.kind;
  }
}

/// Fills in what it can before it fails.
void read_tables(Source& source, std::string_view name, HostFile& file) {
  file.size_bytes = source.size();
  const std::string head = source.read_some({0, 4 * kKiB});
  file.is_windows = is_pe(head);
  if (file.is_windows) {
    const Coff coff = read_coff(source);
    file.linkage.machine = coff.machine;
    file.linkage.is_program = !coff.is_dll;
    for (ImportedDll& dll : read_imported_dlls(source, coff))
      file.linkage.needed.push_back(std::move(dll.name));
    return add_symbols(file, name, [&] { return read_pe_symbols(source, coff, name); });
  }
  if (!is_elf64(head)) fail_damaged(0, "it is not ELF");
  const Elf elf = read_elf(source);
  file.linkage.machine = elf.header.e_machine;
  const DynamicSection dynamic(source, elf);
  file.linkage = read_linkage(elf, dynamic);
  if (file.linkage.soname && !is_cuda(name)) name = *file.linkage.soname;
  add_symbols(file, name, [&] { return read_elf_symbols(source, dynamic, file.linkage, name); });
}

/// The parts of a stream in which the loader's tables can lie. Which they are shows only in the
/// dynamic section, which comes after most of them.
class KeptTables final : public Source {
 public:
  void add(std::string_view bytes) {
    const std::uint64_t start = size_;
    size_ += bytes.size();
    if (start < kHeaderBytes) {
      parts_[0].bytes += bytes.substr(0, kHeaderBytes - start);
      if (size_ >= kHeaderBytes) failure_of([&] { plan(); });
    }
    for (Part& part : parts_) {
      const std::uint64_t next = part.range.offset + part.bytes.size();
      if (next < start || next >= size_ || part.bytes.size() >= part.range.size) continue;
      part.bytes += clip(bytes, {next - start, part.range.size - part.bytes.size()});
    }
  }

  /// What was not kept reads as the end of the file.
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override {
    std::string_view best;
    for (const Part& part : parts_) {
      if (offset < part.range.offset) continue;
      const std::string_view held = clip(part.bytes, {offset - part.range.offset, size});
      if (held.size() > best.size()) best = held;
    }
    return best.copy(out, size);
  }
  std::uint64_t size() override { return size_; }

 private:
  static constexpr std::uint64_t kHeaderBytes = 256 * kKiB;
  /// Enough for PyTorch. Past these, a file's symbols go unchecked.
  static constexpr std::uint64_t kFrontBytes = 8 * kMiB;
  static constexpr std::uint64_t kMovedBytes = 12 * kMiB;

  struct Part {
    Range range;
    std::string bytes;
  };

  void keep_part(Range range) {
    Part part{range, std::string(clip(parts_[0].bytes, range))};
    part.bytes.reserve(range.size);
    parts_.push_back(std::move(part));
  }

  /// A linker puts the tables first. patchelf moves some to new segments after the data.
  void plan() {
    if (is_pe(parts_[0].bytes)) {
      for (const Range table : linking_tables(read_coff(*this))) keep_part(table);
    }
    if (!is_elf64(parts_[0].bytes)) return;
    std::vector<Range> loads;
    std::optional<Range> dynamic;
    std::optional<std::size_t> data;
    for (const ElfSegment& segment : read_elf(*this).segments) {
      if (segment.p_type == kPtDynamic)
        dynamic = Range{segment.p_offset, std::min(segment.p_filesz, kHeaderBytes)};
      if (segment.p_type != kPtLoad) continue;
      if (!data && (segment.p_flags & kPfW) != 0) data = loads.size();
      loads.push_back(range_of(segment));
    }
    if (!dynamic || loads.empty()) return;
    keep_part(*dynamic);
    keep_part({loads[0].offset, std::min(loads[0].size, kFrontBytes)});
    std::uint64_t room = kMovedBytes;
    for (std::size_t i = loads.size() - 1; i > data.value_or(0); --i) {
      if (loads[i].size > room) continue;
      room -= loads[i].size;
      keep_part(loads[i]);
    }
  }

  std::vector<Part> parts_{{{0, kHeaderBytes}, {}}};
  std::uint64_t size_ = 0;
};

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

const char* to_string(CompilerKind kind) {
  return name_of(kind, "NVRTC", "nvJitLink", "NVVM", "ptxas", "a CUDA compiler");
}

bool Symbols::defines(std::string_view symbol) const {
  return std::binary_search(defined.begin(), defined.end(), symbol_hash(symbol));
}

bool is_torch_symbol(std::string_view symbol) {
  if (!consume(symbol, "_Z")) return starts_with(symbol, "aoti_torch_");
  // A class's table of functions or its type, and then a nested name, which may be const.
  if (!consume(symbol, "TV")) consume(symbol, "TI");
  if (!consume(symbol, "N")) return false;
  consume(symbol, "K");
  return any(std::array{"2at", "3c10", "5torch", "6caffe2"},
             [&](const char* space) { return starts_with(symbol, space); });
}

bool is_torch_library(std::string_view name) {
  constexpr std::string_view kStems[] = {
      "c10",         "c10_cuda",      "torch",          "torch_cpu",
      "torch_cuda",  "torch_cuda_cu", "torch_cuda_cpp", "torch_cuda_linalg",
      "torch_python"};
  name = name.substr(0, name.find('.'));
  consume(name, "lib");
  return includes(kStems, name);
}

std::optional<HostFile> read_host_file(const std::string& path) {
  return guarded_or(std::optional<HostFile>(), [&] {
    FileSource source(path);
    HostFile file;
    file.location = Location(path);
    WordSearch cubin_call(kCubinCall);
    file.compiler = find_compiler(source, BannerSearch(path), cubin_call);
    file.names_cubin_call = cubin_call.is_found();
    read_tables(source, file_name(path), file);
    return file;
  });
}

std::optional<Compiler> read_compiler(const std::string& path) {
  return guarded_or(std::optional<Compiler>(), [&] {
    FileSource source(path);
    WordSearch unused(kCubinCall);
    return find_compiler(source, BannerSearch("ptxas"), unused);
  });
}

struct HostFileReader::State {
  std::string name;
  BannerSearch banner;
  WordSearch cubin_call{kCubinCall};
  KeptTables tables{};
  std::string compat_note{};
};

HostFileReader::HostFileReader(std::string_view path)
    : state_(new State{std::string(file_name(path)), BannerSearch(path)}) {}
HostFileReader::~HostFileReader() = default;

void HostFileReader::add(std::string_view bytes) {
  state_->tables.add(bytes);
  if (state_->banner.wants_more()) state_->cubin_call.add(bytes);
  state_->banner.add(bytes);
  if (starts_with(state_->name, "libcuda.so")) look_for_compat_note(bytes, state_->compat_note);
}

std::optional<HostFile> HostFileReader::finish(const Binary& binary) {
  HostFile file;
  file.compiler = state_->banner.finish();
  file.names_cubin_call = state_->cubin_call.is_found();
  file.compat_branches = accepted_branches(state_->compat_note);
  // Where its tables were too large to keep, it is still there for others to find.
  file.linkage.soname = binary.soname;
  file.linkage.needed = binary.needed;
  failure_of([&] { read_tables(state_->tables, state_->name, file); });
  if (file.linkage.machine == kEmNone) return std::nullopt;
  return file;
}

}  // namespace cuprobe
