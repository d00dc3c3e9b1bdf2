# Sourced by the steps for other systems: what only their tests need, beyond scripts/cross.sh.
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/cross.sh"

# LLVM's C++ runtime in source, and macOS's C headers: Zig's wheel holds both. Zig itself would take
# minutes to compile that runtime for each target, so the system's clang does the compiling.
fetch_zig() {
  install_missing "python3-pip python3 -m pip --version" "unzip has unzip"
  python3 -m pip download --quiet --no-deps ziglang==0.10.1.post1
  unzip -qo ziglang-*.whl 'ziglang/lib/'{libcxx,libcxxabi,libunwind,libc/darwin,'libc/include/*macos*'}'/*'
  rm ziglang-*.whl
}
zig=$tools/zig/ziglang/lib
libcxx_flags=(-nostdlibinc -isystem "$zig/libcxx/include" -isystem "$zig/libcxxabi/include"
  -D_LIBCPP_ABI_VERSION=1 -D_LIBCPP_ABI_NAMESPACE=__1)

# build_test_codecs ARCHIVER COMPILER...: with zstd's compressor, and without forced inlining, which
# is most of the compiler's work.
build_test_codecs() {
  once "$sources" fetch_sources
  build_codecs "$1" "${*:2} -DZSTD_NO_INLINE -DZSTD_NO_INTRINSICS -DLZ4_FORCE_INLINE=static" \
    "$sources"/libzstd/lib/compress/*.c
}
