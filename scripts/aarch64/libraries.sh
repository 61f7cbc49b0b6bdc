#!/usr/bin/env bash
# Builds wavenn's libraries for a board, static and against glibc 2.17, from this system's own source
# packages. The result is kept in WAVENN_HOME/aarch64 until this script changes.
source "$(dirname "$0")/../environment.sh"
here=$ROOT/scripts/aarch64
prefix=$WAVENN_HOME/aarch64
cmp -s "$0" "$prefix/built-by" && exit
echo "Building the board's libraries; this takes a few minutes, once."
work=$(mktemp -d)
trap 'status=$?; ((status == 0)) || tail -n 30 "$work/log" >&3; rm -rf "$work"' EXIT
exec 3>&2 >"$work/log" 2>&1
rm -rf "$prefix"
mkdir -p "$prefix"/{include,lib/pkgconfig,licences} "$work"/apt/{lists/partial,parts}
cd "$work"

# A private apt state with the source twin of each of the distribution's repositories.
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' | grep -F " $release" | sort -u >apt/sources.list
apt=(-qq -o "Dir::Etc::SourceList=$work/apt/sources.list" -o "Dir::Etc::SourceParts=$work/apt/parts"
    -o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt")
apt-get "${apt[@]}" update || echo "Some source lists could not be fetched."

# Enters a source package: the newest, or the release's own where the mirror lacks the update.
unpack() {
    mkdir "$work/$1" && cd "$work/$1"
    apt-get "${apt[@]}" source --only-source "$1" ||
        apt-get "${apt[@]}" source --only-source "$1/$release"
    cd -- */
    keep_licence "$1" "$(dpkg-parsechangelog -S Version)" debian/copyright
}

# keep_licence SOURCE VERSION FILE: for the packages, which pass these libraries on.
keep_licence() {
    printf 'Built from the source package %s %s of %s.\n\n' "$1" "$2" "$release" |
        cat - "$3" >"$prefix/licences/$1"
}

# A project that also has C++ builds none of it here, and the c++ beside cc cannot link.
with_cmake() {
    cmake -S . -B "$PWD.build" -G Ninja --toolchain "$here/toolchain.cmake" \
        -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
        -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -DCMAKE_CXX_COMPILER_WORKS=ON "$@"
    cmake --build "$PWD.build" --target install
}

# describe PACKAGE LIBRARY [FLAGS]: the entry by which pkg-config finds a library.
describe() {
    printf 'Name: %s\nDescription: %s\nVersion: 0\nLibs: -L%s -l%s\nCflags: -I%s %s\n' \
        "$1" "$1" "$prefix/lib" "$2" "$prefix/include" "${3:-}" >"$prefix/lib/pkgconfig/$1.pc"
}

# compile LIBRARY ARGUMENT...: for libraries that are a few files with no settings to probe.
compile() {
    "$here/cc" -O2 -fPIC -w -I. -r -o library.o "${@:2}"
    ar rcs "$prefix/lib/lib$1.a" library.o
}

unpack zlib
compile z adler32.c compress.c crc32.c deflate.c inf*.c trees.c uncompr.c zutil.c
cp zlib.h zconf.h "$prefix/include"
describe zlib z

# It probes the system for minutes, so it is built beside the others.
(
    unpack libarchive
    with_cmake -DENABLE_{ACL,BZip2,CAT,CPIO,EXPAT,LIBB2,LIBXML2,LZ4,LZMA,NETTLE,OPENSSL}=OFF \
        -DENABLE_{PCREPOSIX,TAR,TEST,UNZIP,WERROR,XATTR,ZSTD}=OFF
) &
libarchive=$!

unpack protobuf-c
compile protobuf-c protobuf-c/protobuf-c.c
install -D -t "$prefix/include/protobuf-c" protobuf-c/protobuf-c.h
describe libprotobuf-c protobuf-c

unpack kissfft
compile kissfft -Dkiss_fft_scalar=float kiss_fft.c kiss_fftr.c
install -D -t "$prefix/include/kissfft" kiss_fft*.h
describe kissfft-float kissfft "-I$prefix/include/kissfft -Dkiss_fft_scalar=float"

unpack libexif
echo '#define GETTEXT_PACKAGE "libexif"' >config.h
echo '#include <stdint.h>' >libexif/_stdint.h
compile exif libexif/*.c libexif/*/*.c
install -D -t "$prefix/include/libexif" libexif/*.h
describe libexif exif

install -D -t "$prefix/include/stb" /usr/include/stb/stb_{easy_font,image*}.h
printf '#include <stb/%s.h>\n' stb_image stb_image_write >stb.c
compile stb -I"$prefix/include" -DSTB_IMAGE{,_WRITE}_IMPLEMENTATION stb.c
describe stb stb "-I$prefix/include/stb"

cp -r /usr/include/flatbuffers "$prefix/include"

# Of these the system's own headers and schema are used.
for package in libflatbuffers-dev libonnx-dev libstb-dev; do
    origin=$(dpkg-query -W -f '${source:Package} ${source:Version}' "$package")
    keep_licence "${origin% *}" "${origin#* }" "/usr/share/doc/$package/copyright"
done

unpack nettle
compile nettle base16-encode.c sha256.c sha256-compress*.c write-be32.c
install -D -t "$prefix/include/nettle" base16.h nettle-types.h sha2.h
describe nettle nettle

unpack jansson
with_cmake -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON

unpack libyaml
with_cmake
describe yaml-0.1 yaml

# Without its codec libraries: the board reads WAV, AIFF, CAF and raw PCM.
unpack libsndfile
with_cmake -DBUILD_PROGRAMS=OFF -DBUILD_EXAMPLES=OFF -DENABLE_EXTERNAL_LIBS=OFF -DENABLE_MPEG=OFF

wait "$libarchive"
rm -f "$prefix"/lib/*.so*

cp "$here/libraries.sh" "$prefix/built-by"
