// Whether a container of an image starts, which libcuda it gets, and whether its host can run it.
#include "tool/rules/findings.hpp"

namespace cuprobe {
namespace {

using Numbers = std::vector<int>;

/// What the container runtime compares a requirement with.
struct ContainerHost {
  CudaVersion cuda;
  Capability gpu;
  std::vector<std::string_view> brands;  ///< Those that the GPU may have. Empty for any.
};

struct Operator {
  std::string_view text;
  bool if_less, if_equal, if_greater;
};

constexpr Operator kOperators[] = {
    {">=", false, true, true}, {"<=", true, true, false}, {"!=", true, false, true},
    {"=", false, true, false}, {">", false, false, true}, {"<", true, false, false},
};

bool holds(Numbers have, const Operator& comparison, Numbers wanted) {
  have.resize(std::max(have.size(), wanted.size()));
  wanted.resize(have.size());
  if (have == wanted) return comparison.if_equal;
  return have < wanted ? comparison.if_less : comparison.if_greater;
}

bool may_hold(std::string_view condition, const ContainerHost& host) {
  const std::string_view key = condition.substr(0, condition.find_first_of("<>=!"));
  std::string_view value = condition.substr(key.size());
  const Operator* comparison =
      find_first(kOperators, [&](const Operator& o) { return starts_with(value, o.text); });
  if (comparison == nullptr) return true;
  value.remove_prefix(comparison->text.size());

  if (key == "brand") {
    const auto fits = [&](std::string_view brand) {
      return (brand == value) == comparison->if_equal;
    };
    return host.brands.empty() || any(host.brands, fits);
  }
  const Numbers wanted = parse_dotted(value);
  if (wanted.empty()) return true;
  if (key == "cuda") return holds({host.cuda.major, host.cuda.minor}, *comparison, wanted);
  if (key == "arch") return holds({host.gpu.major, host.gpu.minor}, *comparison, wanted);
  const auto branch = driver_release(host.cuda);
  if (key != "driver" || !branch) return true;
  // Only the branch is known: 535.x may lie on either side of 535.104.
  return (wanted.size() > 1 && wanted.front() == *branch) ||
         holds({*branch, 1}, *comparison, wanted);
}

/// One clause must hold, and all of its comma-separated conditions: "cuda>=12.4
/// brand=tesla,driver>=535,driver<536". What we cannot tell counts as met.
bool may_meet(std::string_view requirement, const ContainerHost& host) {
  const std::string text = lower(trim(requirement));
  const auto may_be_met = [&](std::string_view clause) {
    return !clause.empty() && !any(split(clause, ','), [&](std::string_view condition) {
      return !may_hold(condition, host);
    });
  };
  return text.empty() || any(split(text, ' '), may_be_met);
}

/// These share a board with their Arm processor, as the Jetsons do. A card fits either kind of
/// host.
constexpr std::string_view kWithGrace[] = {"GH200", "GB200", "GB300", "VR200"};
constexpr Capability kGb10{12, 1};

std::string name_of_gpu(const Column& column) {
  return column.device ? column.device->name : column.label;
}

/// In OCI's words. Empty where it may be either.
std::string_view processor_for(const Column& column, const Survey& survey) {
  if (survey.is_local) return kProcessor == "aarch64" ? "arm64" : "amd64";
  const bool is_arm =
      is_jetson(column.platform.gpu) || column.platform.gpu == kGb10 ||
      any(kWithGrace, [&](std::string_view name) { return contains(name_of_gpu(column), name); });
  return is_arm ? "arm64" : "";
}

bool fits(const ContainerImage& image, std::string_view processor) {
  return processor.empty() || image.architecture.empty() || image.architecture == processor;
}

bool is_geforce(const Column& column) {
  const std::string name = name_of_gpu(column);
  return contains(name, "GeForce") || starts_with(name, "GTX ") ||
         glob_matches("RTX [2-9]0[5-9]0*", name);
}

/// The list of devices in cuda-compat's note appears to include these, though its manual does not.
bool is_workstation(const Column& column) {
  constexpr std::string_view kMarks[] = {"Quadro RTX", "RTX A", "RTX PRO", "Ada"};
  return any(kMarks, [&](std::string_view mark) { return contains(name_of_gpu(column), mark); });
}

/// The driver gives a data-centre GPU one of several brands, but never one of a desktop's.
std::vector<std::string_view> brands_of(const Column& column) {
  if (is_geforce(column)) return {"geforce", "geforcertx"};
  if (!can_use_compat(column)) return {};
  return {"tesla", "nvidia", "unknown", "grid", "vapps", "vpc", "vcs", "vws", "cloudgaming"};
}

std::string name_of_image(const ContainerImage& image) {
  return image.name.empty() ? image.path() : image.name;
}

/// The names and values of the variables that the container runtime holds the machine to.
std::vector<std::pair<std::string, std::string>> requirements_of(const ContainerImage& image) {
  constexpr std::string_view kTrue[] = {"1", "t", "true"};
  if (includes(kTrue, lower(image.variable("NVIDIA_DISABLE_REQUIRE").value_or("")))) return {};
  std::vector<std::pair<std::string, std::string>> requirements;
  for (const std::string_view entry : image.env) {
    const std::string_view name = entry.substr(0, entry.find('='));
    if (!starts_with(name, "NVIDIA_REQUIRE_") || starts_with(name, "NVIDIA_REQUIRE_JETPACK"))
      continue;
    requirements.emplace_back(name, trim(clip(entry, {name.size() + 1, entry.size()})));
  }
  // An image without that variable is held to its version of CUDA.
  const std::string version = image.variable("CUDA_VERSION").value_or("");
  std::string_view numbers = version;
  const auto cuda = consume_version<CudaVersion>(numbers);
  if (cuda && !image.variable("NVIDIA_REQUIRE_CUDA"))
    requirements.emplace_back("CUDA_VERSION", cat("cuda>=", *cuda));
  return requirements;
}

void check_requirement(const ContainerImage& image, const std::string& name,
                       const std::string& value, const Survey& survey, const Columns& columns,
                       Faults& faults) {
  Words refusing;
  std::set<std::string> subjects;
  for (const Column& column : columns) {
    const auto& driver = column.platform.driver;
    if (!driver || !fits(image, processor_for(column, survey))) continue;
    if (may_meet(value, {*driver, column.platform.gpu, brands_of(column)})) continue;
    insert_sorted(refusing, cat("the ", column.label, " with ", driver_name(*driver)));
    subjects.insert(subject_of(column));
  }
  if (refusing.empty()) return;
  // NVIDIA's images follow the first clause with dozens for forward compatibility.
  const std::vector<std::string_view> clauses = split(value, ' ');
  std::string_view first = clauses[0];
  const auto wanted = consume(first, "cuda>=") ? consume_version<CudaVersion>(first) : std::nullopt;
  faults.push_back(Fault{
      {"image_needs_newer_driver", name == "CUDA_VERSION" ? Severity::warning : Severity::error,
       cat("The container runtime will not start ", name_of_image(image), " on ",
           first_few(refusing), ", unless it is in CDI mode."),
       cat(name, '=', clauses[0],
           clauses.size() > 1 ? cat(" or ", count_of(clauses.size() - 1, "other clause")) : ""),
       cat(wanted ? cat("Update the driver to ", driver_name(*wanted), " or later")
                  : "Use a driver that meets it",
           ", or use an image for an older CUDA. `docker run -e NVIDIA_DISABLE_REQUIRE=1` skips "
           "the test.")}});
  faults.back().subjects = subjects;
}

/// The one that the programs at `file` get on this column, or null.
const CompatLibrary* compat_for(const Location& file, const Column& column, const Survey& survey) {
  const auto& driver = column.platform.driver;
  if (!driver) return nullptr;
  return find_first(survey.compat_libraries, [&](const CompatLibrary& library) {
    return file.lies_in(library.file->location.top()) && library.version > *driver &&
           includes(library.file->compat_branches, driver_release(*driver));
  });
}

void check_compat(const ContainerImage& image, const Survey& survey, const Columns& columns,
                  Faults& faults) {
  Words helped, refused;
  const CompatLibrary* library = nullptr;
  for (const Column& column : columns) {
    const CompatLibrary* chosen = compat_for(image.top, column, survey);
    if (chosen == nullptr) continue;
    library = chosen;
    if (can_use_compat(column) || is_workstation(column)) insert_sorted(helped, column.label);
    if (is_geforce(column)) insert_sorted(refused, column.label);
  }
  if (!helped.empty()) {
    faults.push_back(Fault{
        {"image_uses_compat", Severity::note,
         cat("On the ", first_few(helped), ", the container runtime gives ", name_of_image(image),
             " its own libcuda, so its code is judged for CUDA ", library->version, '.'),
         library->file->location.text(),
         "Nothing, if the host has a recent NVIDIA Container Toolkit."}});
  }
  if (!refused.empty()) {
    faults.push_back(Fault{{"image_uses_compat", Severity::warning,
                            cat("The container runtime gives ", name_of_image(image),
                                " its own libcuda, which is likely to refuse the ",
                                first_few(refused), " with error 804."),
                            library->file->location.text(),
                            cat("Update the driver to ", driver_name(library->version),
                                " or later, or add `RUN rm -r /usr/local/cuda/compat`.")}});
  }
}

/// On the image's own library path it is used even where the host's driver is the newer one.
void check_forced_compat(const CompatLibrary& library, const Columns& columns, Faults& faults) {
  Words newer;
  for (const Column& column : columns) {
    if (column.platform.driver > library.version)
      insert_sorted(newer, driver_name(*column.platform.driver));
  }
  if (!library.is_always_used || newer.empty()) return;
  faults.push_back(Fault{
      {"image_uses_compat", Severity::warning,
       cat("The image's own libcuda, for CUDA ", library.version,
           ", is likely to give error 803 with a driver for ", first_few(newer), '.'),
       library.file->location.text(), "Take its folder out of the image's LD_LIBRARY_PATH."}});
}

void check_processors(const Survey& survey, const Columns& columns, Faults& faults) {
  // The platforms of one image share its name, and the file that holds them.
  std::map<std::pair<std::string_view, std::string>, std::vector<const ContainerImage*>> platforms;
  for (const ContainerImage& image : survey.images)
    platforms[{image.top.file_on_disk(), image.name}].push_back(&image);
  for (const auto& [name, images] : platforms) {
    Words gpus;
    std::string_view processor;
    for (const Column& column : columns) {
      const std::string_view needed = processor_for(column, survey);
      if (any(images, [&](const ContainerImage* image) { return fits(*image, needed); })) continue;
      processor = needed;
      insert_sorted(gpus, column.label);
    }
    if (gpus.empty()) continue;
    const ContainerImage& image = *images[0];
    faults.push_back(Fault{{"image_for_other_processor", Severity::error,
                            cat(name_of_image(image), " is for ", image.architecture,
                                ", and the host of the ", first_few(gpus), " is ", processor, '.'),
                            cat("its platform is ", image.os, '/', image.architecture),
                            cat("Pull or build it with `--platform linux/", processor, "`.")}});
  }
}

/// Outside an image the code may be meant to be built again, so this is no finding.
std::optional<std::string> note_on_processors(const Survey& survey, const Columns& columns) {
  std::set<std::string_view> built_for;
  for (const SurveyedFile& file : survey.files) {
    if (file.is_input && file.linkage.machine == kEmX86_64) built_for.insert("amd64");
    if (file.is_input && file.linkage.machine == kEmAarch64) built_for.insert("arm64");
  }
  if (built_for.size() != 1 || !survey.images.empty()) return std::nullopt;
  Words gpus;
  for (const Column& column : columns) {
    const std::string_view needed = processor_for(column, survey);
    if (!needed.empty() && built_for.count(needed) == 0) insert_sorted(gpus, column.label);
  }
  if (gpus.empty()) return std::nullopt;
  const bool is_arm = built_for.count("arm64") > 0;
  return cat("The host code is for another processor, ", is_arm ? "aarch64" : "x86-64",
             ", than the ", is_arm ? "x86-64" : "aarch64", " that hosts the ", first_few(gpus),
             ": only the device code was judged.");
}

}  // namespace

bool can_use_compat(const Column& column) {
  if (is_data_centre_gpu(column.device ? column.device->name : column.label)) return true;
  // For a bare capability, or a name that we do not know.
  const Capability gpu = column.platform.gpu;
  const auto is_for = [&](Market market) {
    return any(known_products(),
               [&](const Product& p) { return p.capability == gpu && p.market == market; });
  };
  return is_for(Market::data_centre) && !is_for(Market::other);
}

bool is_hosted_on_arm(const Column& column, const Survey& survey) {
  return processor_for(column, survey) == "arm64";
}

Platform platform_for(const Location& file, const Column& column, const Survey& survey) {
  Platform platform = column.platform;
  const CompatLibrary* library = compat_for(file, column, survey);
  const bool knows_gpu = platform.observed || platform.driver >= earliest_driver_for(platform.gpu);
  if (library != nullptr && knows_gpu && (can_use_compat(column) || is_workstation(column)))
    platform.driver = library->version;
  return platform;
}

void check_images(const Survey& survey, const Columns& columns, Faults& faults) {
  for (const ContainerImage& image : survey.images) {
    for (const auto& [name, value] : requirements_of(image))
      check_requirement(image, name, value, survey, columns, faults);
    check_compat(image, survey, columns, faults);
  }
  for (const CompatLibrary& library : survey.compat_libraries)
    check_forced_compat(library, columns, faults);
  check_processors(survey, columns, faults);
}

std::vector<std::string> notes_on_hosts(const Survey& survey, const Columns& columns) {
  Words notes;
  // An assumed driver is the oldest that the code needs, and an image may ask for a later one.
  const bool assumes_driver =
      any(columns, [](const Column& column) { return !column.platform.driver; });
  for (const ContainerImage& image : survey.images) {
    for (const auto& [name, value] : requirements_of(image)) {
      if (!assumes_driver || value.empty()) continue;
      notes.push_back(cat("Whatever its code needs, ", name_of_image(image), " starts only where ",
                          value.substr(0, value.find(' ')),
                          contains(value, " ") ? " or another clause" : "", " of ", name,
                          " holds. Name a driver to have that checked."));
    }
  }
  if (auto note = note_on_processors(survey, columns)) notes.push_back(std::move(*note));
  if (any(survey.files, [](const SurveyedFile& file) {
        return file.is_windows && file.prefix != nullptr && !file.needs.empty();
      })) {
    notes.emplace_back(
        "On Windows a DLL anywhere in the environment counts as present. Which copy gets loaded "
        "was not checked.");
  }
  return notes;
}

}  // namespace cuprobe
