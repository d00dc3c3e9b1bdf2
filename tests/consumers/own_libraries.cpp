// A host that uses spdlog, fmt, nlohmann_json and zstd itself, in versions other than ours.
#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>
#include <zstd.h>

#include <cuprobe/cuprobe.hpp>

#include "embedded_fatbin.h"

int main() {
  spdlog::info("spdlog {}, zstd {}", SPDLOG_VERSION, ZSTD_versionString());
  cuprobe::probe();  // With CUPROBE_LOG set, this logs through our own spdlog.
  cuprobe::set_log_callback(
      [](cuprobe::LogLevel, std::string_view line) { spdlog::info("cuprobe: {}", line); });
  const auto machine = nlohmann::ordered_json::parse(cuprobe::to_json(cuprobe::probe_isolated()));
  fmt::print("{}\n{}\n", machine["driver"].dump(), cuprobe::header_line());
}
