#!/bin/sh
# Runs the unpacked tool that this script is named after: fetch.sh links to it from bin/.
set -eu

folder=$(cd "$(dirname "$0")/.." && pwd)
root=$folder/root
tools=$folder/host/usr/bin
native=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$folder/host/usr/lib/$native:$folder/host/lib/$native"

case ${0##*/} in
cc) exec "$tools/aarch64-linux-gnu-gcc-12" --sysroot="$root" "$@" ;;
c++) exec "$tools/aarch64-linux-gnu-g++-12" --sysroot="$root" "$@" ;;
musl-gcc) exec "$tools/aarch64-linux-gnu-gcc-12" -specs "$folder/musl.specs" "$@" ;;
objdump) exec "$tools/aarch64-linux-gnu-objdump" "$@" ;;
qemu) exec "$tools/qemu-system-aarch64" "$@" ;;
pkg-config)
	PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_PATH='' \
		PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig \
		exec /usr/bin/pkg-config "$@"
	;;
esac
