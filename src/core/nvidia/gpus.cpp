// The tables of chips and of products.
#include "core/nvidia/gpus.hpp"

#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <cuprobe/catalog.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/version.hpp>

#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

constexpr std::optional<KernelModule> kEither;
constexpr KernelModule kProprietary = KernelModule::proprietary;
constexpr KernelModule kOpen = KernelModule::open;
constexpr bool kMig = true;
constexpr bool kNoMig = false;

// NVIDIA gives each chip a block of ids. A row reaches up to the next one.
// clang-format off
constexpr Chip kChips[] = {
    {0x0000, "Fermi or older", {2, 0},  kProprietary, kNoMig},
    {0x0FC0, "Kepler",         {3, 0},  kProprietary, kNoMig},
    {0x1040, "Fermi",          {2, 0},  kProprietary, kNoMig},
    {0x1180, "Kepler",         {3, 0},  kProprietary, kNoMig},
    {0x1200, "Fermi",          {2, 0},  kProprietary, kNoMig},
    {0x1280, "Kepler",         {3, 5},  kProprietary, kNoMig},
    {0x1340, "Maxwell",        {5, 0},  kProprietary, kNoMig},
    {0x15F0, "Pascal",         {6, 0},  kProprietary, kNoMig},
    {0x1600, "Maxwell",        {5, 2},  kProprietary, kNoMig},
    {0x1700, "Pascal",         {6, 0},  kProprietary, kNoMig},
    {0x1740, "Maxwell",        {5, 0},  kProprietary, kNoMig},
    {0x1B00, "Pascal",         {6, 1},  kProprietary, kNoMig},
    {0x1D80, "Volta",          {7, 0},  kProprietary, kNoMig},
    {0x1E00, "Turing",         {7, 5},  kEither,      kNoMig},
    {0x2080, "Ampere",         {8, 0},  kEither,      kMig},
    {0x2100, "Turing",         {7, 5},  kEither,      kNoMig},
    {0x2200, "Ampere",         {8, 6},  kEither,      kNoMig},
    {0x2300, "Hopper",         {9, 0},  kEither,      kMig},
    {0x2340, "Grace Hopper",   {9, 0},  kOpen,        kMig},
    {0x2380, "Ampere",         {8, 6},  kEither,      kNoMig},
    {0x2680, "Ada",            {8, 9},  kEither,      kNoMig},
    {0x2900, "Blackwell",      {10, 0}, kOpen,        kMig},
    {0x2B80, "Blackwell",      {12, 0}, kOpen,        kNoMig},
    {0x2BB0, "Blackwell",      {12, 0}, kOpen,        kMig},  // RTX PRO 5000 and 6000
    {0x2BC0, "Blackwell",      {12, 0}, kOpen,        kNoMig},
    {0x3180, "Blackwell",      {10, 3}, kOpen,        kMig},
};
// clang-format on
constexpr unsigned kFirstUnknownId = 0x3200;

struct ProductRow {
  Capability capability;
  Market market;
  std::string_view names;
};

constexpr ProductRow kProducts[] = {
#define CUPROBE_PRODUCTS(major, minor, market, names) {{major, minor}, Market::market, names},
#include "core/nvidia/products.inc"
#undef CUPROBE_PRODUCTS
};

}  // namespace

const Chip* find_chip(unsigned device_id) {
  if (device_id >= kFirstUnknownId) return nullptr;
  const Chip* found = nullptr;
  for (const Chip& chip : kChips) {
    if (chip.first_id <= device_id) found = &chip;
  }
  return found;
}

const std::vector<Product>& known_products() {
  static const std::vector<Product> products = [] {
    std::vector<Product> all;
    for (const ProductRow& row : kProducts) {
      for (const std::string_view name : split(row.names, ',')) {
        all.push_back({name, row.capability, row.market});
      }
    }
    return all;
  }();
  return products;
}

bool is_data_centre_gpu(std::string_view name) {
  const Result<NamedGpu> gpu = parse_gpu(name);
  return gpu && any(known_products(), [&](const Product& product) {
           return product.name == gpu->label && product.market == Market::data_centre;
         });
}

std::vector<Architecture> known_architectures() {
  // A scan asks for these once for each file.
  static const std::vector<Architecture> architectures = [] {
    // A name that was sold with more than one chip is listed under none.
    std::unordered_map<std::string_view, std::set<Capability>> chips;
    for (const Product& product : known_products()) chips[product.name].insert(product.capability);
    std::vector<Architecture> all;
    for (const ArchitectureRow& row : architecture_rows()) {
      Architecture& known = all.emplace_back();
      known.compute_capability = row.capability;
      known.first_driver = row.first_driver;
      if (row.name != nullptr) known.name = row.name;
      if (row.cores_per_sm != 0) known.cores_per_sm = row.cores_per_sm;
      for (const Product& product : known_products()) {
        if (product.capability != row.capability || chips[product.name].size() > 1) continue;
        known.products.emplace_back(product.name);
      }
    }
    return all;
  }();
  return architectures;
}

}  // namespace cuprobe
