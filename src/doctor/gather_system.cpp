// What /proc, /sys and /dev say.
#include "doctor/facts.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

std::string text_of(const std::string& path) {
  return std::string(trim(read_text_file(path).value_or("")));
}

std::optional<std::vector<PciCard>> pci_cards(const std::string& root) {
  const std::string bus = root + "/sys/bus/pci/devices/";
  if (!real_path(bus)) return std::nullopt;
  std::vector<PciCard> cards;
  for (const std::string& address : list_folder(bus)) {
    // NVIDIA's bridges and audio functions have its vendor number too.
    const std::string kind = text_of(bus + address + "/class");
    if (text_of(bus + address + "/vendor") != "0x10de" ||
        !(kind.empty() || starts_with(kind, "0x03"))) {
      continue;
    }
    PciCard& card = cards.emplace_back(PciCard{address, {}});
    if (const auto driver = link_target(bus + address + "/driver"))
      card.bound_driver = file_name(*driver);
  }
  return cards;
}

std::optional<std::string> module_release(const std::string& root) {
  if (std::string release = text_of(root + "/sys/module/nvidia/version"); !release.empty()) {
    return release;
  }
  // "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.178.04  Release Build ..."
  const std::string banner = text_of(root + "/proc/driver/nvidia/version");
  for (const std::string_view word : split(split(banner, '\n')[0], ' ')) {
    if (std::string_view rest = word; consume_number(rest) && starts_with(rest, ".")) {
      return std::string(word);
    }
  }
  return std::nullopt;
}

std::optional<std::string> container_sign(const std::string& root) {
  for (const char* marker :
       {"/.dockerenv", "/run/.containerenv", "/.singularity.d", "/var/run/secrets/kubernetes.io"}) {
    if (real_path(root + marker)) return cat(marker, " exists");
  }
  const std::string groups = text_of(root + "/proc/1/cgroup");
  for (const char* name : {"docker", "kubepods", "containerd", "lxc"}) {
    if (contains(groups, name)) return cat("/proc/1/cgroup names ", name);
  }
  return std::nullopt;
}

}  // namespace

SystemFacts gather_system(const std::string& root) {
  SystemFacts facts;
  facts.pci_cards = pci_cards(root);
  facts.module_release = module_release(root);
  facts.module_loaded = facts.module_release || real_path(root + "/sys/module/nvidia");
  facts.module_cards = list_folder(root + "/proc/driver/nvidia/gpus").size();
  facts.container_sign = container_sign(root);
  facts.wsl = real_path(root + "/dev/dxg") ||
              contains(lower(text_of(root + "/proc/sys/kernel/osrelease")), "microsoft");
  facts.jetson = real_path(root + "/etc/nv_tegra_release") || real_path(root + "/dev/nvmap");
  std::vector<std::string> nodes{"/dev/nvidiactl", "/dev/nvidia-uvm"};
  for (const std::string& name : list_folder(root + "/dev")) {
    std::string_view number = name;
    if (consume(number, "nvidia") && parse_number(number)) nodes.push_back("/dev/" + name);
  }
  for (const std::string& node : nodes) facts.nodes[node] = read_write_access(root + node);
  return facts;
}

}  // namespace cuprobe
