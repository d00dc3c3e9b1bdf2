// The commands that judge. Each reads the facts, applies the rules, and has the result worded.
#pragma once

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/probe.hpp>

#include "tool/present/page.hpp"

namespace cuprobe {

/// A report for programs, and the same for people.
template <class Report>
struct Answer {
  Report report;
  Page page;
};

/// check() and diagnose_inputs() are these without the page. Both throw for a wrong call.
Answer<CheckReport> answer_check(Inputs inputs, const CheckOptions& options,
                                 const PageOptions& page_options);
Answer<Diagnosis> answer_doctor(Inputs inputs, const DoctorOptions& options,
                                const ProbeOptions& probe_options, const PageOptions& page_options);

}  // namespace cuprobe
