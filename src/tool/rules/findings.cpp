#include "tool/rules/findings.hpp"

#include "tool/rules/torch.hpp"

namespace cuprobe {
namespace {

bool is_plain_on_windows(const std::string& word) {
  return shell_word(word) == word && word.find_first_of(",@") == std::string::npos;
}

std::optional<std::string> command_line(const Prefix& prefix, Words words, const Words& arguments) {
  // No quoting makes these plain text in both cmd and PowerShell.
  constexpr std::string_view kUnsafe[] = {"\"", "%", "$", "`", "!", "\u201C", "\u201D", "\u201E"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  for (std::string& word : words) {
    const auto holds = [&](std::string_view mark) { return contains(word, mark); };
    if (printable(word) != word || (prefix.is_windows && any(kUnsafe, holds))) return std::nullopt;
    if (!prefix.is_windows) word = shell_word(word);
    if (prefix.is_windows && !is_plain_on_windows(word)) word = cat('"', word, '"');
  }
  if (kIsWindows) std::replace(words[0].begin(), words[0].end(), '/', '\\');
  return join(words, " ");
}

}  // namespace

Faults find_faults(const Survey& survey, const Columns& columns) {
  Faults faults;
  for (const auto check : {check_libraries, check_wheels, check_distributions, check_extensions,
                           check_compilers, check_images}) {
    check(survey, columns, faults);
  }
  std::stable_sort(faults.begin(), faults.end(),
                   [](const Fault& a, const Fault& b) { return a.severity < b.severity; });
  return faults;
}

bool leaves_undecided(const Finding& finding) {
  constexpr std::string_view kUndecided[] = {"program_library_missing", "library_missing",
                                             "library_out_of_reach", "package_incomplete"};
  return includes(kUndecided, finding.id) && finding.severity == Severity::warning;
}

std::string subject_of(const Column& column) {
  std::string gpu = sm_name(column.platform.gpu);
  // A real machine's driver gets updated, and the fault is still the same.
  if (!column.platform.driver || column.device) return gpu;
  return cat(gpu, " with driver ", *column.platform.driver);
}

std::string pinned_version(const std::string& name, const Distribution& package,
                           const Survey& survey) {
  for (const Distribution& other : survey.packages) {
    for (const Requirement& requirement : other.requirements) {
      const bool counts = other.prefix == package.prefix && requirement.extra.empty();
      if (counts && requirement.name == name && !requirement.pin.empty()) return requirement.pin;
    }
  }
  return "";
}

std::optional<std::string> pip_command(const Prefix* prefix, const std::string& verb,
                                       const Words& arguments) {
  if (prefix == nullptr || prefix->python.empty()) return std::nullopt;
  const std::string& python = prefix->python;
  if (prefix->is_uvs)
    return command_line(*prefix, {"uv", "pip", verb, "--python", python}, arguments);
  Words words{python, "-m", "pip", verb};
  // PowerShell does not run a word in quotes.
  if (prefix->is_windows && (!is_plain_on_windows(python) || contains(python, "=")))
    words = {"python", "-m", "pip", "--python", python, verb};
  if (verb == "uninstall") words.emplace_back("-y");
  return command_line(*prefix, words, arguments);
}

std::optional<std::string> conda_command(const Prefix* prefix, const Words& arguments) {
  if (prefix == nullptr || prefix->python.empty()) return std::nullopt;
  return command_line(*prefix,
                      {prefix->conda, "install", "-y", "-p", normal_path(prefix->folder.text()),
                       "-c", "conda-forge"},
                      arguments);
}

std::optional<std::string> both(const Prefix* prefix, const std::optional<std::string>& first,
                                const std::optional<std::string>& second) {
  if (!first || !second || prefix->is_windows) return std::nullopt;
  return cat(*first, " && ", *second);
}

std::optional<std::string> reinstall_command(const Distribution& package) {
  // A local version, such as +cu126, comes from an index that we do not know.
  if (package.kind != PackageKind::python || contains(package.version, "+") ||
      starts_with(package.name, "-"))
    return std::nullopt;
  return pip_command(package.prefix, "install",
                     {"--force-reinstall", "--no-deps", cat(package.name, "==", package.version)});
}

}  // namespace cuprobe
