//! A binding for Rust: lists the GPUs through the C API, with the two files linked in.
//!
//!     c++ -std=c++17 -O2 -fPIC -DCUPROBE_PROBE_ONLY -c cuprobe.cpp && ar rcs libcuprobe.a cuprobe.o
//!     rustc -L. device_info.rs

use std::ffi::CStr;
use std::os::raw::{c_char, c_int, c_void};
use std::{mem, ptr};

/// `cuprobe_device_info`. A number that is not known is -1.
#[repr(C)]
struct DeviceInfo {
    size: usize,
    index: c_int,
    sm: c_int,
    sm_count: c_int,
    core_clock_khz: c_int,
    memory_clock_khz: c_int,
    memory_bus_width_bits: c_int,
    driver_version: c_int,
    runtime_version: c_int,
    total_memory_bytes: i64,
    peak_bandwidth_gbs: f64,
    name: [c_char; 256],
    uuid: [c_char; 48],
}

#[link(name = "cuprobe", kind = "static")]
#[link(name = "stdc++")]
extern "C" {
    fn cuprobe_last_error() -> *const c_char;
    fn cuprobe_device_count(options: *const c_void, out: *mut c_int) -> c_int;
    fn cuprobe_get_device_info(index: c_int, options: *const c_void, out: *mut DeviceInfo)
        -> c_int;
}

impl DeviceInfo {
    fn name(&self) -> String {
        // SAFETY: the library ends the name with a NUL.
        unsafe { CStr::from_ptr(self.name.as_ptr()) }
            .to_string_lossy()
            .into_owned()
    }
}

fn check(status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the message is never null, and stays valid until this thread's next failure.
    Err(unsafe { CStr::from_ptr(cuprobe_last_error()) }
        .to_string_lossy()
        .into_owned())
}

fn devices() -> Result<Vec<DeviceInfo>, String> {
    let mut count = 0;
    // SAFETY: null options mean the defaults.
    check(unsafe { cuprobe_device_count(ptr::null(), &mut count) })?;
    (0..count)
        .map(|index| {
            // SAFETY: zeros are a valid struct, and the library writes no more than `size` bytes.
            let mut info = DeviceInfo {
                size: mem::size_of::<DeviceInfo>(),
                ..unsafe { mem::zeroed() }
            };
            check(unsafe { cuprobe_get_device_info(index, ptr::null(), &mut info) })?;
            Ok(info)
        })
        .collect()
}

fn main() -> Result<(), String> {
    for gpu in devices()? {
        let gib = gpu.total_memory_bytes >> 30;
        println!(
            "{}: {}, sm_{}, {} SMs, {} GiB",
            gpu.index,
            gpu.name(),
            gpu.sm,
            gpu.sm_count,
            gib
        );
    }
    Ok(())
}
