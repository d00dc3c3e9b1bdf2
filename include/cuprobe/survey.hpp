/// The whole C++ API of the survey library, which reads folders, packages and images.
#pragma once

#include <cuprobe/check.hpp>
#include <cuprobe/cuprobe.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/run.hpp>
#include <cuprobe/scan.hpp>
#include <cuprobe/survey_json.hpp>
