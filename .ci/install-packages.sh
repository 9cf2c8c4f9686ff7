#!/bin/sh
# Installs the Debian packages that the build, the tests and the linters need, if any is missing.
# With --all, also those of the heavy tests, and with --all --bench, those of the benchmarks.
# With --build, only the build's.
set -eu

build='gcc libc6-dev make pkg-config libcapstone-dev libdw-dev libelf-dev libunwind-dev
	libglib2.0-dev libjansson-dev libiberty-dev libzstd-dev zlib1g-dev libxxhash-dev
	libprotobuf-c-dev protobuf-c-compiler libbz2-dev dpkg-dev libevent-dev libncurses-dev'
tests='check python3-pytest python3-pytest-xdist g++ clang musl-tools gcc-multilib golang-go
	libc6-dbg sqlite3 redis-server redis-tools valgrind xz-utils perl git util-linux procps
	python3-pytest-timeout gdb dwz libdebuginfod1 time systemtap-sdt-dev bash-completion lld
	mold libmimalloc2.0 libtcmalloc-minimal4 strace nginx-light rustc gfortran
	nlohmann-json3-dev tmux lcov heaptrack zsh fish'
lint='clang-format clang-tidy libclang-rt-dev shellcheck flake8 mandoc'

if [ "${1-}" = --all ]; then
	tests="$tests libdevel-nytprof-perl chromium fonts-dejavu-core default-jdk-headless ruby"
	tests="$tests cargo librust-serde-json-dev"
	# Node.js from elsewhere brings its own npm, and conflicts with Debian's.
	command -v npm >/dev/null || tests="$tests nodejs npm"
fi

if [ "${2-}" = --bench ]; then
	tests="$tests uftrace ltrace bpftrace lua5.4 linux-perf postgresql"
fi

if [ "${1-}" = --build ]; then
	tests='' lint=''
fi

if ! command -v apt-get >/dev/null; then
	echo "There is no apt here. Install what your system has for these Debian packages:"
	printf '%s\n' "to build: $build" ${tests:+"to test: $tests" "to lint: $lint"}
	exit
fi

set --
for package in $build $tests $lint; do
	case $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) in
	installed*) ;;
	*) set -- "$@" "$package" ;;
	esac
done
[ $# -gt 0 ] || exit 0

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing $*"
log=$(as_root apt-get -q update 2>&1 && as_root env DEBIAN_FRONTEND=noninteractive \
	apt-get -q install -y --no-install-recommends "$@" 2>&1) || {
	echo "$log" >&2
	exit 1
}
