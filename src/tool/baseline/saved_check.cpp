// Reads the `check` documents that any release has saved.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/json/parser.hpp"
#include "core/json/writer.hpp"
#include "core/os/files.hpp"
#include "tool/base/requirement.hpp"
#include "tool/baseline/baseline.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {
namespace {

// docs/reference/inputs.md gives this limit to users.
constexpr std::uint64_t kMaxBytes = 1024 * kMiB;

[[noreturn]] void reject_baseline(const std::string& cause) {
  fail(ErrorCode::damaged, "it cannot serve as a baseline: " + cause);
}

std::string read_baseline(const std::string& path) {
  const auto status = file_status(path);
  const std::string text =
      status && status->size > kMaxBytes ? "" : read_up_to(kMaxBytes, open_stream(path));
  if (std::max<std::uint64_t>(text.size(), status ? status->size : 0) > kMaxBytes) {
    fail(ErrorCode::over_limit, cat("a baseline is limited to ", kMaxBytes / kMiB, " MiB"));
  }
  return to_utf8(text);
}

Verdict verdict_named(const std::string& name) {
  for (const Verdict verdict :
       {Verdict::native, Verdict::jit, Verdict::fails, Verdict::no_device_code, Verdict::unknown}) {
    if (name == to_string(verdict)) return verdict;
  }
  reject_baseline(cat('"', name, "\" is no verdict"));
}

std::size_t column_of(const Json& record, SavedCheck& saved) {
  SavedColumn column{record.at("gpu").get<std::string>(), "", ""};
  if (const Json& label = field_of(record, "label"); label.is_string()) label.get_to(column.label);
  if (!record.at("driver_assumed").get<bool>()) record.at("driver").get_to(column.driver);
  if (!includes(saved.columns, column)) saved.columns.push_back(column);
  return std::find(saved.columns.begin(), saved.columns.end(), column) - saved.columns.begin();
}

std::string package_of(const Json& record) {
  const Json name = record.value("package", Json());
  return name.is_null() ? "" : normal_name(name.get<std::string>());
}

void add_result(const Json& result, SavedCheck& saved) {
  SavedFile& file = saved.files[result.at("path").get<std::string>()];
  file.package = package_of(result);
  SavedOutcome& outcome = file.outcomes[column_of(result, saved)];
  outcome.general = verdict_named(result.at("general").get<std::string>());
  result.at("passed").get_to(outcome.passed);
  const Json& units = result.at("units");
  units.at("native").get_to(outcome.units.native);
  units.at("jit").get_to(outcome.units.jit);
  units.at("fails").get_to(outcome.units.fails);
  units.at("unknown").get_to(outcome.units.unknown);
}

/// Takes the results as they come, since a large environment has tens of thousands.
Json parse_taking_results(const std::string& text, SavedCheck& saved) {
  bool in_results = false;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth == 1 && event == Json::parse_event_t::key) in_results = value == "results";
    if (depth != 2 || event != Json::parse_event_t::object_end || !in_results) return true;
    add_result(value, saved);
    return false;
  });
}

void check_kind(const Json& document) {
  if (!document.is_object() || !document.contains("schema")) {
    reject_baseline("cuprobe did not write it");
  }
  if (document.at("schema") != kJsonSchema) {
    reject_baseline(
        cat("it has schema ", document.at("schema").dump(), ", which this release cannot read"));
  }
  const auto kind = document.at("kind").get<std::string>();
  if (kind != "check") {
    reject_baseline(cat("it is a `", kind, "` document, not a `check` document"));
  }
  const Json& left = document.at("results");
  if (!left.is_array() || !left.empty()) reject_baseline("its results are not a list of records");
}

/// The first release wrote none of these.
void add_later_keys(const Json& document, SavedCheck& saved) {
  for (const Json& package : document.value("packages", Json::array())) {
    const Json& verdict = package.at("verdict");
    SavedPackages& counts = saved.packages[{normal_name(package.at("name").get<std::string>()),
                                            column_of(package, saved)}];
    if (verdict == "runs" || verdict == "limited") {
      ++counts.loading;
    } else {
      ++counts.not_loading;
    }
  }
  for (const Json& entry : document.value("findings", Json::array())) {
    Finding& finding = saved.findings.emplace_back();
    if (entry.contains("package")) finding.package = package_of(entry);
    entry.at("id").get_to(finding.id);
    finding.severity = Severity::note;
    if (entry.at("severity") == "warning") finding.severity = Severity::warning;
    if (entry.at("severity") == "error") finding.severity = Severity::error;
  }
  saved.has_milder_severities = !document.contains("conclusion");
  saved.finding_subjects = document.value("finding_subjects", FindingSubjects());
  if (!document.contains("sizes")) return;
  auto& sizes = saved.stored_bytes.emplace();
  for (const Json& size : document.at("sizes")) {
    size.at("stored_bytes").get_to(sizes[size.at("target").get<std::string>()]);
  }
}

}  // namespace

SavedCheck read_saved_check(const std::string& path) {
  const std::string text = read_baseline(path);
  if (trim(text).empty()) reject_baseline("it is empty");
  if (nests_too_deeply(text)) {
    reject_baseline(cat("it nests deeper than ", kMaxJsonLevels, " levels"));
  }
  SavedCheck saved;
  try {
    const Json document = parse_taking_results(text, saved);
    check_kind(document);
    add_later_keys(document, saved);
    // Against such a run, anything that loads would look like an improvement.
    if (!document.value("errors", Json::array()).empty()) {
      reject_baseline("its run could not read all of its inputs");
    }
    const auto is_error = [](const Finding& finding) {
      return finding.severity == Severity::error;
    };
    const bool had_code = saved.stored_bytes && !saved.stored_bytes->empty();
    const bool is_settled = document.value("passed", true) || any(saved.findings, is_error);
    if (saved.columns.empty() && (had_code || !is_settled)) {
      reject_baseline("its run judged no GPU");
    }
  } catch (const Json::parse_error& error) {
    reject_baseline(error.byte > text.size() ? "its JSON is cut short"
                                             : cat("it is not valid JSON, at byte ", error.byte));
  } catch (const Json::exception& error) {
    const std::string_view words = error.what();  // After "[json.exception.NAME] ".
    reject_baseline(std::string(words.substr(words.find(' ') + 1)));
  }
  return saved;
}

}  // namespace cuprobe
