#!/bin/sh
# Unpacks clang's own C++ library into the folder $1. It cannot be installed beside libunwind-dev.
set -eu

version=$(clang -dumpversion | cut -d. -f1)
mkdir -p "$1/lists/partial"
cd "$1"
set -- -qq -o Dir::State::lists="$PWD/lists" -o Dir::Cache="$PWD" -o Debug::NoLocking=1 \
	-o APT::Sandbox::User="$(id -un)"
apt-get "$@" update
apt-get "$@" download "libc++-$version-dev" "libc++abi-$version-dev"
for package in ./*.deb; do
	dpkg-deb -x "$package" .
done
ln -sfn "usr/lib/llvm-$version" llvm
