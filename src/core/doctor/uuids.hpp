// A UUID identifies one GPU, so a diagnosis that is to be made public goes without them.
#pragma once

#include <string>

#include <cuprobe/doctor.hpp>

namespace cuprobe {

/// Also hides a prefix of a UUID, which is all that CUDA_VISIBLE_DEVICES needs.
void hide_uuids_in(std::string& text);
/// For DoctorOptions::hide_uuids.
void hide_uuids(Diagnosis& diagnosis);

}  // namespace cuprobe
