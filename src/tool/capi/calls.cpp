// The survey library's C API.
#include <sstream>
#include <string>
#include <utility>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/scan.hpp>
#include <cuprobe/survey.h>
#include <cuprobe/survey.hpp>
#include <cuprobe/survey_json.hpp>

#include "core/base/failure.hpp"
#include "core/base/ranges.hpp"
#include "core/capi/call.hpp"
#include "core/capi/record.hpp"
#include "tool/engine/engine.hpp"
#include "tool/inventory/environment_search.hpp"
#include "tool/present/listings.hpp"
#include "tool/present/page.hpp"

using namespace cuprobe;
using namespace cuprobe::capi;

struct cuprobe_request {  // NOLINT(readability-identifier-naming): a C name.
  Inputs inputs;
  ScanListing listing;
  CheckOptions check;
  PageOptions page;
};

namespace {

template <class... Report>
cuprobe_record* record_from(std::string text, const Report&... report) {
  std::ostringstream json;
  write_json(json, report...);
  return new_record(json.str(), ReportText{std::move(text)});
}

void add(cuprobe_request& request, cuprobe_request_list list, const std::string& text) {
  switch (list) {
    case CUPROBE_PATHS: return request.inputs.paths.push_back(text);
    case CUPROBE_EXCLUDES: return request.inputs.excludes.push_back(text);
    case CUPROBE_GPUS: return request.check.gpus.push_back(text);
    case CUPROBE_DRIVERS: return request.check.drivers.push_back(text);
    case CUPROBE_MACHINE_FILES: return request.check.machine_files.push_back(text);
    case CUPROBE_ENVIRONMENTS: {
      const Environment environment = environment_of_python({text});
      request.page.environment = environment.description;
      return add_all(environment.paths, request.inputs.paths);
    }
  }
  refuse("a request has no such list");
}

}  // namespace

cuprobe_status cuprobe_request_new(cuprobe_request** out) {
  return produce(out, [] { return new cuprobe_request; });
}

void cuprobe_request_free(cuprobe_request* request) { delete request; }

cuprobe_status cuprobe_request_add(cuprobe_request* request, cuprobe_request_list list,
                                   const char* text) {
  return guard([&] { add(*required(request, "the request"), list, required(text, "the text")); });
}

cuprobe_status cuprobe_request_set_pid(cuprobe_request* request, int pid) {
  return guard([&] { required(request, "the request")->inputs.pid = pid; });
}

cuprobe_status cuprobe_request_set_baseline(cuprobe_request* request, const char* path) {
  return guard(
      [&] { required(request, "the request")->check.baseline = required(path, "the path"); });
}

cuprobe_status cuprobe_request_set_flags(cuprobe_request* request, unsigned flags) {
  return guard([&] {
    required(request, "the request");
    refuse_flags_beyond(2 * CUPROBE_ALLOW_NO_CODE - 1, flags);
    const auto has = [&](unsigned flag) { return (flags & flag) != 0; };
    request->inputs.inspect.decode_all = has(CUPROBE_DECODE_ALL) || has(CUPROBE_LIST_KERNELS);
    request->inputs.dependencies = has(CUPROBE_WITH_DEPENDENCIES);
    request->listing.images = has(CUPROBE_LIST_IMAGES);
    request->listing.kernels = has(CUPROBE_LIST_KERNELS);
    request->check.ask_driver = has(CUPROBE_ASK_DRIVER);
    request->check.all_missing_kernels = has(CUPROBE_ALL_MISSING_KERNELS);
    request->check.allow_no_code = has(CUPROBE_ALLOW_NO_CODE);
  });
}

cuprobe_status cuprobe_request_set_progress(cuprobe_request* request,
                                            cuprobe_progress_callback callback, void* user_data) {
  return guard([&] {
    ProgressCallback& progress = required(request, "the request")->inputs.progress;
    progress = nullptr;
    if (callback == nullptr) return;
    progress = [=](const Progress& now) {
      return callback(now.files, now.bytes, std::string(now.path).c_str(), user_data) == 0;
    };
  });
}

cuprobe_status cuprobe_scan(const cuprobe_request* request, cuprobe_record** out) {
  return produce(out, [&] {
    required(request, "the request");
    const ScanReport report = unwrap(scan(request->inputs));
    return record_from(scan_text(report, request->inputs, request->listing, Length::brief), report,
                       request->listing);
  });
}

cuprobe_status cuprobe_check(const cuprobe_request* request, unsigned policy,
                             const cuprobe_options* options, cuprobe_record** out) {
  return produce(out, [&] {
    CheckOptions settings = required(request, "the request")->check;
    settings.policy = policy_of(policy);
    settings.probe = or_defaults(options).probe;
    const auto [report, page] =
        unwrap(guarded("", [&] { return answer_check(request->inputs, settings, request->page); }));
    return record_from(to_text(page), report);
  });
}

cuprobe_status cuprobe_diagnose_inputs(const cuprobe_request* request, unsigned flags,
                                       const cuprobe_options* options, cuprobe_record** out) {
  return produce(out, [&] {
    refuse_flags_beyond(CUPROBE_HIDE_UUIDS, flags);
    const cuprobe_options given = or_defaults(options);
    DoctorOptions doctor;
    doctor.hide_uuids = (flags & CUPROBE_HIDE_UUIDS) != 0;
    const Inputs& inputs = required(request, "the request")->inputs;
    const auto [diagnosis, page] = unwrap(
        guarded("", [&] { return answer_doctor(inputs, doctor, given.probe, request->page); }));
    return new_record(to_json(diagnosis), ReportText{to_text(page)});
  });
}
