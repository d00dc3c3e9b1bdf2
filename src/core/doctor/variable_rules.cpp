// CUDA's environment variables.
#include "core/base/text.hpp"
#include "core/doctor/rules.hpp"

namespace cuprobe {
namespace {

constexpr const char* kMask = "CUDA_VISIBLE_DEVICES";

std::optional<std::string> variable(const Facts& facts, const char* name) {
  const auto found = facts.environment.variables.find(name);
  if (found == facts.environment.variables.end()) return std::nullopt;
  return found->second;
}

std::string setting(const Facts& facts, const char* name) {
  return cat(name, '=', shell_word(variable(facts, name).value_or("")));
}

/// As the driver reads it: space and a plus may come before the digits, and anything after them.
std::optional<int> index_in(std::string_view token) {
  token = trim(token);
  consume(token, "+");
  return consume_number(token);
}

bool is_mig(std::string_view token) { return starts_with(token, "MIG-"); }

/// Why an entry of the mask names no GPU; empty where the facts do not show that.
std::optional<std::string> fault_of(std::string_view token, const Facts& facts) {
  const std::vector<Device>& unmasked = facts.environment.unmasked;
  const std::size_t count = unmasked.empty() ? facts.system.module_cards : unmasked.size();
  const std::string quoted = cat('\'', token, '\'');
  if (trim(token).empty()) return "its first entry is empty";
  if (token.find_first_of("\"'") == 0) return cat(quoted, " has quotes in it");
  if (const auto index = index_in(token)) {
    if (static_cast<std::size_t>(*index) < std::max<std::size_t>(count, 1)) return std::nullopt;
    return count == 0
               ? cat(quoted, " is an index that only a machine with ", *index + 1, " GPUs has")
               : cat(quoted, " is past the end: the machine has ", count_of(count, "GPU"));
  }
  if (token.size() <= 4 || !(starts_with(token, "GPU-") || is_mig(token))) {
    return cat(quoted, " is neither an index nor a UUID");
  }
  // Without the mask, a driver need not show every instance.
  if (is_mig(token)) {
    return cat(quoted, " is probably not a MIG instance that this process may use");
  }
  const auto matches = std::count_if(unmasked.begin(), unmasked.end(), [&](const Device& device) {
    return starts_with(lower(device.uuid.value_or("")), lower(token));
  });
  if (matches > 1) return cat(quoted, " is the start of more than one UUID");
  return matches == 0 ? std::optional(cat(quoted, " matches no GPU that was seen")) : std::nullopt;
}

std::optional<std::string_view> repeated_entry(const std::vector<std::string_view>& tokens) {
  std::vector<std::string> seen;
  for (const std::string_view token : tokens) {
    std::string name = index_in(token) ? cat(*index_in(token)) : std::string(token);
    if (includes(seen, name)) return token;
    seen.push_back(std::move(name));
  }
  return std::nullopt;
}

/// The driver keeps to its limit on instances without a word, however many the mask names.
Finding fewer_mig_instances(const Facts& facts, std::size_t named) {
  constexpr CudaVersion kFirstWithSeveralInstances{12, 8};
  const bool takes_one = facts.machine.driver.version < kFirstWithSeveralInstances;
  return {to_string(FindingId::mig_instances_unused), Severity::warning,
          takes_one
              ? "Before R570, a process sees one MIG instance, however many it names."
              : "This process sees fewer MIG instances than it names, probably because CUDA takes "
                "one compute instance from each GPU instance.",
          cat(kMask, " names ", count_of(named, "instance"), "; CUDA sees ",
              facts.machine.devices.size()),
          cat("Start one process for each instance, with one UUID from `nvidia-smi -L` in ", kMask,
              '.')};
}

void check_mask(const Facts& facts, const std::string& mask, Findings& findings) {
  const std::vector<std::string_view> tokens = split(mask, ',');
  const Driver& driver = facts.machine.driver;
  const std::size_t visible = facts.machine.devices.size();
  const std::size_t unmasked = facts.environment.unmasked.size();
  const std::string fix = cat("Unset ", kMask, ", or give it distinct indices from 0, or UUIDs.");
  const std::string without =
      unmasked == 0 ? "" : "; without it, CUDA sees " + count_of(unmasked, "GPU");
  const auto instances =
      static_cast<std::size_t>(std::count_if(tokens.begin(), tokens.end(), is_mig));

  if (mask_hides_all(facts)) {
    const auto fault = fault_of(tokens[0], facts);
    findings.push_back({to_string(FindingId::visible_devices_hides_all), Severity::error,
                        cat(kMask, " hides every GPU", fault ? ": " + *fault : "", '.'),
                        setting(facts, kMask) + without, fix});
  } else if (const auto repeated = repeated_entry(tokens);
             repeated && driver.cuda_error == status::INVALID_DEVICE) {
    findings.push_back({to_string(FindingId::visible_devices_repeats), Severity::error,
                        cat(kMask, " names '", *repeated, "' twice."),
                        cat(setting(facts, kMask), "; ", status_name(*driver.cuda_error)), fix});
  } else if (is_ready(facts) && instances > 1 && visible < instances) {
    findings.push_back(fewer_mig_instances(facts, instances));
  } else if (is_ready(facts) && visible < tokens.size() && !trim(tokens[visible]).empty()) {
    findings.push_back({to_string(FindingId::visible_devices_cut_short), Severity::warning,
                        cat("The driver stops reading ", kMask, " at '", tokens[visible], "'."),
                        cat(setting(facts, kMask), "; CUDA sees ", count_of(visible, "GPU")), fix});
  }
}

void check_jit(const Facts& facts, Findings& findings) {
  const EnvironmentFacts& environment = facts.environment;
  if (const auto& name = environment.jit.forced_by) {
    findings.push_back(
        {to_string(FindingId::jit_forced), Severity::warning,
         "The driver ignores every cubin, so code without PTX fails and the rest starts slowly.",
         *name + " is set", cat("Unset ", *name, '.')});
  }
  if (const auto& name = environment.jit.disabled_by) {
    findings.push_back(
        {to_string(FindingId::jit_disabled), Severity::warning,
         "The driver refuses PTX, so code without a fitting cubin fails with error 223.",
         *name + " is set", cat("Unset ", *name, '.')});
  }
  if (const auto& name = environment.cache_disabled_by) {
    findings.push_back({to_string(FindingId::jit_cache_disabled), Severity::warning,
                        "The JIT cache is disabled, so PTX is compiled again at every start.",
                        setting(facts, name->c_str()), cat("Unset ", *name, '.')});
  } else if (environment.unwritable_cache && is_ready(facts)) {
    findings.push_back({to_string(FindingId::jit_cache_not_writable), Severity::warning,
                        "The JIT cache is not writable, so PTX is compiled again at every start.",
                        *environment.unwritable_cache + " cannot be written or created",
                        "Set CUDA_CACHE_PATH to a folder that this user can write."});
  }
}

}  // namespace

bool mask_hides_all(const Facts& facts) {
  const auto mask = variable(facts, kMask);
  if (!mask || facts.machine.driver.state != DriverState::no_devices) return false;
  return !facts.environment.unmasked.empty() || fault_of(split(*mask, ',')[0], facts);
}

void check_environment(const Facts& facts, Findings& findings) {
  if (const auto mask = variable(facts, kMask)) check_mask(facts, *mask, findings);
  const auto order = variable(facts, "CUDA_DEVICE_ORDER");
  if (order && order != "PCI_BUS_ID" && order != "FASTEST_FIRST") {
    const bool is_fatal = facts.machine.driver.cuda_error == status::INVALID_DEVICE;
    findings.push_back({to_string(FindingId::device_order_invalid),
                        is_fatal ? Severity::error : Severity::warning,
                        "CUDA_DEVICE_ORDER has a value that the driver does not know.",
                        setting(facts, "CUDA_DEVICE_ORDER"),
                        "Set it to PCI_BUS_ID or FASTEST_FIRST, in capitals, or unset it."});
  }
  check_jit(facts, findings);
}

}  // namespace cuprobe
