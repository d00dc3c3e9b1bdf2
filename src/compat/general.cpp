#include "compat/general.hpp"

#include "support/lists.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

/// Names without "lib", a version, or anything from the first underscore or dash on.
constexpr std::string_view kSelfChoosing[] = {
    "cublas",     "cublaslt",    "cudnn",      "cufft", "cufftmp",  "cusolver",
    "cusolvermg", "cusparse",    "cusparselt", "cudss", "cutensor", "cutensormg",
    "custatevec", "cutensornet", "curand",     "nccl",  "nvjpeg",   "nvinfer",
    "nvshmem",    "nvperf",      "cupti",      "cufile"};

bool is_loose(const Unit& unit) {
  return unit.container != nullptr && unit.container->role == Role::loose;
}

bool is_specialised(const Unit& unit) {
  // An image that `#if __CUDA_ARCH__` left empty shows that the author ruled this GPU out.
  return unit.choice.cause == Cause::empty_image ||
         !any(unit.container->images,
              [](const Image& i) { return i.target.suffix == Suffix::none; });
}

std::size_t distinct_capabilities(const Unit& unit) {
  std::vector<Capability> capabilities;
  for (const Image& image : unit.container->images) {
    insert_sorted(capabilities, image.target.capability);
  }
  return capabilities.size();
}

void keep_widest(std::vector<Unit*>& units) {
  std::size_t most = 0;
  for (const Unit* unit : units) most = std::max(most, distinct_capabilities(*unit));
  remove_where(units, [&](const Unit* unit) { return distinct_capabilities(*unit) < most; });
}

/// The program loads loose containers by its own choice, so the one that does best speaks for all.
void mark_best_loose(std::vector<Unit>& units) {
  for (const Verdict outcome : {Verdict::native, Verdict::jit, Verdict::unknown, Verdict::fails}) {
    bool found = false;
    for (Unit& unit : units) {
      if (is_loose(unit) && outcome_of(unit.choice.cause) == outcome) found = unit.general = true;
    }
    if (found) return;
  }
}

}  // namespace

bool chooses_for_itself(const Binary& binary) {
  // A static archive or a DLL has no soname. A member of a package follows a '!'.
  const std::string_view path = binary.path;
  const std::string name =
      lower(binary.soname ? *binary.soname : path.substr(path.find_last_of("/!") + 1));
  std::string_view stem = name;
  if (!consume(stem, "lib") && binary.format != Format::windows) return false;
  stem = stem.substr(0, stem.find_first_of("._-"));
  if (ends_with(stem, "64")) stem.remove_suffix(2);
  return includes(kSelfChoosing, stem);
}

void mark_general(std::vector<Unit>& units, bool chooses_for_itself) {
  std::vector<Unit*> registered;
  for (Unit& unit : units) {
    unit.general = unit.container == nullptr;
    if (!unit.general && !is_loose(unit)) registered.push_back(&unit);
  }
  if (registered.empty()) return mark_best_loose(units);

  std::vector<Unit*> general = registered;
  remove_where(general, [](const Unit* unit) { return is_specialised(*unit); });
  const bool all_specialised = general.empty();
  if (all_specialised) general = registered;
  if (all_specialised || chooses_for_itself) keep_widest(general);
  for (Unit* unit : general) unit->general = true;
}

}  // namespace cuprobe
