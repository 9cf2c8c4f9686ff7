#!/bin/sh
# Usage: deb.sh FOLDER VERSION OUTPUT
# Packs what `make install` has put in FOLDER/debian/ctrace, where dpkg's tools look for it.
set -eu
umask 022

version=$2
output=$(realpath "$3")
stage=debian/ctrace
docs=$stage/usr/share/doc/ctrace

cp "$(dirname "$0")/control" "$1/debian"
install -D -m 644 README.md "$1/$docs/README.md"
cd "$1"
maintainer=$(sed -n 's/^Maintainer: //p' debian/control)

cat >debian/changelog <<END
ctrace ($version) unstable; urgency=medium

  * Release $version.

 -- $maintainer  $(date -u -R -d "@$SOURCE_DATE_EPOCH")
END
cp debian/changelog $docs
echo "Copyright $(date -u +%Y -d "@$SOURCE_DATE_EPOCH") $maintainer" >$docs/copyright

strip --remove-section=.comment $stage/usr/bin/ctrace
gzip -9n $stage/usr/share/man/man?/* $docs/changelog $docs/README.md
mkdir $stage/DEBIAN
(cd $stage && find usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums)
dpkg-shlibdeps $stage/usr/bin/ctrace
dpkg-gencontrol -P$stage
chmod -R go=rX $stage
dpkg-deb --root-owner-group --build $stage "$output"
