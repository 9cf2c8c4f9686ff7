#!/bin/sh
# Unpacks Debian's packages into the folder $1, with no need of root: in host/, the cross compiler
# and the emulator; in root/, an arm64 system; in 4k/ and 16k/, a kernel with pages of that size;
# in bin/, commands that run the tools.
# Nothing is installed, because Debian's cross compiler conflicts with gcc-multilib.
set -eu

folder=$(realpath -m "$1")
host='cpp-12-aarch64-linux-gnu gcc-12-aarch64-linux-gnu g++-12-aarch64-linux-gnu qemu-system-arm
	binutils-aarch64-linux-gnu libgcc-12-dev-arm64-cross libstdc++-12-dev-arm64-cross'
guest='libdw-dev libunwind-dev libcapstone-dev libglib2.0-0 libjansson-dev libiberty-dev libzstd-dev
	libprotobuf-c-dev libpcre2-dev check libstdc++-12-dev busybox-static sqlite3 openssl musl-dev
	libxxhash-dev libevent-dev libncurses-dev python3.11'

# Each part has an apt state of its own.
apt() {
	part=$1 architecture=$2 status=$3
	shift 3
	mkdir -p "$folder/apt/$part/lists/partial" "$folder/apt/$part/archives/partial"
	"$@" -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
		-o Dir::State="$folder/apt/$part" -o Dir::State::status="$status" \
		-o Dir::Cache="$folder/apt/$part" -o Debug::NoLocking=1 \
		-o APT::Sandbox::User="$(id -un)" -o APT::Install-Recommends=false
}

for_host() {
	apt host "$(dpkg --print-architecture)" /var/lib/dpkg/status "$@"
}

for_guest() {
	apt root arm64 /dev/null "$@"
}

unpack() {
	mkdir -p "$folder/$1"
	find "$folder/apt/$1/archives" -name '*.deb' -print0 |
		xargs -0 -r -P "$(nproc)" -I{} dpkg-deb -x {} "$folder/$1"
}

# Keeps the image of the kernel that package $2 stands for, and its disk drivers, in the folder $1.
fetch_kernel() {
	name=$1 package=$2
	shift 2
	mkdir -p "$folder/$name/all"
	cd "$folder/$name"
	image=$(apt "$name" arm64 /dev/null apt-cache "$@" -q=0 depends "$package" |
		grep -om1 'linux-image-[0-9].*')
	apt "$name" arm64 /dev/null apt-get "$@" download "$image"
	dpkg-deb --fsys-tarfile ./*.deb | tar -x -C all --wildcards '*/vmlinuz-*' '*/virtio*.ko*'
	find all -name 'vmlinuz-*' -type f -exec mv {} vmlinuz ';' -o -name '*.ko*' -exec mv -t . {} +
	find . -name '*.xz' -exec unxz {} +
	rm -r all ./*.deb
}

for part in apt host root 4k 16k; do
	rm -rf "${folder:?}/$part"
done

for_host apt-get update
# shellcheck disable=SC2086
for_host apt-get -y --download-only --reinstall install $host
unpack host

for_guest apt-get update
# shellcheck disable=SC2086
for_guest apt-get -y --download-only install $guest
# These would bring in far more than they need here.
(cd "$folder/apt/root/archives" && for_guest apt-get download libglib2.0-dev systemtap-sdt-dev)
unpack root

cp -r "$folder/apt/root" "$folder/apt/4k"
(fetch_kernel 4k linux-image-cloud-arm64)
# Only the backports have larger pages. They come from the mirror that the system already uses.
# shellcheck disable=SC2016
mirror=$(for_guest apt-get indextargets -q=0 --format '$(REPO_URI)' 'Label: Debian' | head -n1)
echo "deb $mirror bookworm-backports main" >"$folder/apt/backports.list"
set -- -o Dir::Etc::SourceList="$folder/apt/backports.list" -o Dir::Etc::SourceParts=-
apt 16k arm64 /dev/null apt-get "$@" update
(fetch_kernel 16k linux-image-arm64-16k "$@")

find "$folder/root" -type l -lname '/*' | while read -r link; do
	ln -sfnr "$folder/root$(readlink "$link")" "$link"
done
rm -rf "$folder/apt"

# The compiler's own copy of libc names absolute paths. The guest's is the one to build against.
cross=$folder/host/usr/aarch64-linux-gnu
find "$cross/include" -mindepth 1 -maxdepth 1 ! -name c++ -exec rm -rf {} +
rm -rf "${cross:?}/lib"
ln -s ../../../root/usr/lib/aarch64-linux-gnu "$cross/lib"

mkdir -p "$folder/bin"
for name in cc c++ musl-gcc objdump pkg-config qemu; do
	ln -sfr "$(dirname "$0")/tool.sh" "$folder/bin/$name"
done
# Debian counts on /lib and /usr/lib being one folder.
ln -sr "$folder/root/lib/aarch64-linux-musl/libc.so" "$folder/root/usr/lib/aarch64-linux-musl"
sed -E "s,/usr/(lib|include)/,$folder/root&,g" \
	"$folder/root/usr/lib/aarch64-linux-musl/musl-gcc.specs" >"$folder/musl.specs"
