# Sourced by what builds for another system: makes the libraries that it needs in build-tools.
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
tools=$root/build-tools

# once FOLDER COMMAND...: fills the folder by running the command in it, unless that has been done.
once() {
  mkdir -p "$1"
  (
    flock 9 # Two of the scripts may run at once.
    [[ -f $1/ready ]] && exit
    cd "$1"
    "${@:2}"
    touch ready
  ) 9<"$1" >&2
}

# apt-get with package lists of its own in the working folder, so that the machine's stay as they are.
own_apt() {
  mkdir -p lists/partial
  apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" \
    -o "APT::Sandbox::User=$(id -un)" "$@"
}

# Unpacks Debian's source packages, with their patches, into a folder for each.
fetch_sources() {
  install_missing "dpkg-dev has dpkg-source"
  mkdir -p parts
  local list name
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [[ -f $list ]] || continue
    sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"parts/${list##*/}"
  done
  local apt=(own_apt -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/parts")
  "${apt[@]}" update || echo "Going on with the lists that came."
  for name in libzstd lz4 zlib bzip2 xz-utils libarchive; do
    if ! "${apt[@]}" source --download-only "$name"; then
      echo "warning: the newest $name cannot be fetched, so it is built without its latest updates"
      rm -f "$name"_*
      "${apt[@]}" source --download-only "$name/$(source /etc/os-release && echo "$VERSION_CODENAME")"
    fi
    rm -rf "$name"
    dpkg-source -q --no-check -x "$name"_*.dsc "$name"
  done
  rm -r lists
}
sources=$tools/sources

# Puts a Python on PATH that can build an sdist and a wheel, and tag it.
use_wheel_tools() {
  install_missing "python3-venv python3 -m ensurepip --version"
  once "$tools/release/python" fetch_wheel_tools
  PATH=$tools/release/python/bin:$PATH
}
fetch_wheel_tools() {
  python3 -m venv .
  bin/pip install -q build meson-python ninja auditwheel patchelf
}

# The arguments as a list in Meson's syntax.
meson_list() {
  printf '['
  printf "'%s', " "$@"
  printf ']'
}

# The functions below fill the working folder with include/ and lib/, as a prefix has them.

# describe NAME VERSION LINK-FLAGS [COMPILE-FLAGS]: writes a pkg-config file.
describe() {
  mkdir -p lib/pkgconfig
  printf '%s\n' "libdir=$PWD/lib" "includedir=$PWD/include" "Name: $1" "Description: $1" \
    "Version: $2" "Libs: -L$PWD/lib $3" "Cflags: ${4:-}" >"lib/pkgconfig/$1.pc"
}

# This machine's copies of the libraries that are headers alone, without its C library's headers.
borrow_headers() {
  mkdir -p include
  ln -sf /usr/include/{nlohmann,spdlog,fmt,CLI,doctest} include
  local name
  for name in nlohmann_json CLI11; do describe $name "$(pkg-config --modversion $name)" ""; done
  describe spdlog "$(pkg-config --modversion spdlog)" "" -DSPDLOG_FMT_EXTERNAL
}

# build_library NAME ARCHIVER 'COMPILER AND FLAGS' FILE...: makes libNAME.a.
build_library() {
  printf '%s\0' "${@:4}" | xargs -0 -n 1 -P "$(nproc)" $3 -c -w
  "$2" rcs "lib/lib$1.a" ./*.o
  rm ./*.o
}

version_of_source() {
  dpkg-parsechangelog -l "$sources/$1/debian/changelog" -S Version | grep -oP '^(\d+:)?\K[\d.]*\d'
}

# build_codecs ARCHIVER 'COMPILER AND FLAGS' [zstd's SOURCE]...
# The headers are links, by which src/packaging/notices.py finds each library's notice.
build_codecs() {
  once "$sources" fetch_sources
  local zstd=$sources/libzstd/lib lz4=$sources/lz4/lib
  build_library zstd "$1" "$2 -DZSTD_DISABLE_ASM" "$zstd"/{common,decompress}/*.c "${@:3}"
  build_library lz4 "$1" "$2" "$lz4/lz4.c"
  ln -sf "$zstd"/zstd{,_errors}.h "$lz4/lz4.h" include
  describe libzstd "$(version_of_source libzstd)" -lzstd
  describe liblz4 "$(version_of_source lz4)" -llz4
}

# build_wheel_libraries SYSTEM TRIPLE COMPILER: all that a wheel holds besides cuprobe.
build_wheel_libraries() {
  install_missing "cmake has cmake" "make has make"
  local flags="-O2 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections"
  borrow_headers
  build_codecs "$2-ar" "$3 $flags"
  build_library z "$2-ar" "$3 $flags" "$sources"/zlib/{adler32,crc32,inf{fast,late,trees},zutil}.c
  build_library bz2 "$2-ar" "$3 $flags" \
    "$sources"/bzip2/{blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c
  ln -sf "$sources"/{zlib/{zlib,zconf}.h,bzip2/bzlib.h,xz-utils/src/liblzma/api/lzma{,.h}} \
    "$sources"/libarchive/libarchive/archive{,_entry}.h include
  describe zlib "$(version_of_source zlib)" -lz
  describe libarchive "$(version_of_source libarchive)" -larchive -DLIBARCHIVE_STATIC
  build_liblzma "$1" "$3" "$flags"
  build_libarchive "$2" "$3" "$flags"
}

# build_liblzma SYSTEM COMPILER FLAGS
build_liblzma() {
  rm -rf xz
  cmake -G 'Unix Makefiles' -S "$sources/xz-utils" -B xz "-DCMAKE_SYSTEM_NAME=$1" "-DCMAKE_C_COMPILER=$2" \
    "-DCMAKE_C_FLAGS=$3 -w" >/dev/null
  make -C xz -j "$(nproc)" liblzma >/dev/null
  mv xz/*lzma.a lib/liblzma.a
}

# build_libarchive TRIPLE COMPILER FLAGS: only what reads an archive.
build_libarchive() {
  local files=() file prefix=$PWD
  mkdir -p archive
  (cd archive && "$sources/libarchive/configure" --quiet --host="${1##*/}" CC="$2" AR="$1-ar" CFLAGS= \
    CPPFLAGS="-I$prefix/include" LDFLAGS="-L$prefix/lib" --disable-{acl,xattr,shared} \
    --without-{cng,expat,libb2,openssl,xml2})
  for file in "$sources"/libarchive/libarchive/*.c; do
    [[ ${file##*/} == *@(write|disk|extract|match)* ]] || files+=("$file")
  done
  build_library archive "$1-ar" "$2 $3 -Os -DHAVE_CONFIG_H -DLIBARCHIVE_STATIC -Iarchive -Iinclude" \
    "${files[@]}"
}
