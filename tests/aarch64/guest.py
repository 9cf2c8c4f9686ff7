#!/usr/bin/python3
"""Runs a shell script in an emulated AArch64 machine that has no network.

The script starts in /work, among the given files. What it leaves in /out is brought back.
`make aarch64` fetches the machine and builds ctrace for it.
"""
import argparse
import functools
import os
import re
import shlex
import stat
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

CROSS = Path(os.environ.get("CROSS", Path(__file__).resolve().parents[2] / "build/aarch64"))
SYSROOT = CROSS / "root"
LIBRARY_FOLDERS = ("lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu")
# Loaders, and what libc opens by itself.
UNLISTED = ("lib/ld-linux-aarch64.so.1", "lib/ld-musl-aarch64.so.1",
            "lib/aarch64-linux-gnu/libgcc_s.so.1", "lib/aarch64-linux-gnu/libm.so.6")
# The architected signing algorithm is many times slower to emulate.
CPUS = {"max": "max,pauth-impdef=on"}
# qemu translates code again at each new address, and isolating page tables flushes its TLB.
KERNEL_OPTIONS = ("console=ttyAMA0 quiet panic=-1 cryptomgr.notests sysrq_always_enabled "
                  "norandmaps nokaslr mitigations=off")
CORES = 2
# By default qemu pauses the machine, and says nothing, when the host's disk is full.
DISK_OPTIONS = "format=raw,if=none,id=out,cache=unsafe,werror=report"
DISK_BYTES = 1 << 30
# Ctrl-A c turns to qemu's monitor and back. Ctrl-A b is a break, which makes the next key a SysRq:
# show all messages, what each core runs, and blocked tasks.
QUESTIONS = (b"\x01cinfo registers -a\n", b"\x01c\x01b9", b"\x01bl", b"\x01bw")
# Vector registers, and the monitor's echo.
CLUTTER = re.compile(r"\s+\[\d|[PQZ]\d\d|FFR|\(qemu\)")
LAST_LINES = 150
# For the disk on which the results come back. A kernel may have some of them built in.
MODULES = [f"virtio{part}.ko" for part in ("_ring", "", "_mmio", "_blk")]
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin HOME=/tmp
mkdir -p /proc /sys /tmp /out /work
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
for module in {" ".join(MODULES)}; do [ ! -e /$module ] || insmod /$module; done
cd /work
sh /script </dev/null
echo $? >/out/status
tar -cf /dev/vda -C /out .
sync
poweroff -f
"""


@functools.cache
def needed(file: Path) -> list[str]:
    listing = subprocess.run(["readelf", "-d", file], capture_output=True, text=True).stdout
    return re.findall(r"\(NEEDED\).*\[(.*)\]", listing)


def libraries(files: Iterable[Path]) -> dict[str, Path]:
    """All that the files need from the sysroot, by path in the guest."""
    found: dict[str, Path] = {}
    pending = [file for file in files if os.access(file, os.X_OK) or file.suffix == ".so"]
    while pending:
        for name in needed(pending.pop()):
            for path in (f"{folder}/{name}" for folder in LIBRARY_FOLDERS):
                # That name is musl's, but here it would find glibc's linker script.
                if name != "libc.so" and path not in found and (SYSROOT / path).exists():
                    found[path] = SYSROOT / path
                    pending.append(found[path])
    return found


def walk(files: Mapping[str, Path]) -> Iterator[tuple[str, Path]]:
    for name, path in files.items():
        if path.is_dir():
            yield from walk({f"{name}/{entry.name}": entry for entry in path.iterdir()})
        elif path.is_file():
            yield name, path


def write_cpio(archive: IO[bytes], contents: Mapping[str, bytes]) -> None:
    """The kernel's "newc" format."""
    folders = {str(folder) for name in contents for folder in PurePosixPath(name).parents}
    entries = [(name, stat.S_IFDIR, b"") for name in sorted(folders - {"."})]
    entries += [(name, stat.S_IFREG, data) for name, data in contents.items()]
    for inode, (name, kind, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")], 1):
        path = os.fsencode(name) + b"\0"
        fields = (inode, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
        for part in (b"070701" + b"%08x" * len(fields) % fields + path, data):
            archive.write(part + bytes(-len(part) % 4))


def pack(initramfs: Path, script: str, files: Mapping[str, Path], kernel: Path) -> None:
    paths = {name: SYSROOT / name for name in (*UNLISTED, "bin/busybox")}
    paths.update(walk({name: kernel / name for name in MODULES}))
    if (CROSS / "ctrace").exists():
        paths["usr/bin/ctrace"] = CROSS / "ctrace"
    paths.update(walk({f"work/{name}": path for name, path in files.items()}))
    paths.update(libraries(paths.values()))
    contents = {name: path.read_bytes() for name, path in paths.items()}
    with initramfs.open("wb") as archive:
        write_cpio(archive, {**contents, "init": INIT.encode(), "script": script.encode()})


class Frozen(Exception):
    pass


def interrogate(machine: subprocess.Popen[bytes], console: IO[bytes] | None) -> str:
    """Has qemu and then the kernel describe the machine, and returns the end of the console."""
    for keys in QUESTIONS:
        machine.stdin.write(keys)
        # A machine that is frozen may never answer.
        time.sleep(2)
    if not console:
        return ""
    lines = Path(console.name).read_text(errors="replace").splitlines()
    return "\n".join([line for line in lines if not CLUTTER.match(line)][-LAST_LINES:])


def run_machine(command: list[str | Path], console: IO[bytes] | None, timeout_s: float) -> None:
    """The time starts again whenever a console that is a file has grown."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=console, bufsize=0) as machine:
        size, deadline = 0, time.monotonic() + timeout_s
        try:
            while machine.poll() is None:
                if console and size != (size := os.fstat(console.fileno()).st_size):
                    deadline = time.monotonic() + timeout_s
                if time.monotonic() > deadline:
                    raise Frozen(f"the guest was silent for {timeout_s} s\n"
                                 + interrogate(machine, console))
                time.sleep(0.1)
        finally:
            machine.kill()
    if machine.returncode:
        raise subprocess.CalledProcessError(machine.returncode, command)


def boot(script: str, files: Mapping[str, Path], results: Path, *, cpu: str = "cortex-a72",
         cores: int = CORES, pages: str = "4k", timeout_s: float = 300,
         console: IO[bytes] | None = None) -> int:
    """Returns the script's status. `files` are files or folders, by their names under /work."""
    with tempfile.TemporaryDirectory() as scratch:
        initramfs, disk = Path(scratch, "initramfs"), Path(scratch, "disk")
        pack(initramfs, script, files, CROSS / pages)
        disk.touch()
        os.truncate(disk, DISK_BYTES)
        options = shlex.split(f"""
            -M virt -cpu {CPUS.get(cpu, cpu)} -smp {cores} -m 1536 -no-reboot
            -nic none -display none -serial mon:stdio -device virtio-blk-device,drive=out
            -append '{KERNEL_OPTIONS}'""")
        run_machine([CROSS / "bin/qemu", *options, "-initrd", initramfs,
                     "-kernel", CROSS / pages / "vmlinuz",
                     "-drive", f"file={disk},{DISK_OPTIONS}"],
                    console, timeout_s)
        with tarfile.open(disk, "r:") as archive:
            archive.extractall(results)
    return int((results / "status").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", default="cortex-a72", help="qemu's name for it, such as max")
    parser.add_argument("--cores", type=int, default=CORES)
    parser.add_argument("--pages", choices=("4k", "16k"), default="4k", help="16k needs --cpu=max")
    parser.add_argument("--file", type=Path, action="append", default=[],
                        help="a file or folder to put in /work")
    parser.add_argument("--out", type=Path, help="where to put what the script left in /out")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS")
    parser.add_argument("script")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return boot(options.script, {path.name: path for path in options.file},
                    options.out or Path(scratch), cpu=options.cpu, cores=options.cores,
                    pages=options.pages, timeout_s=options.timeout)


if __name__ == "__main__":
    sys.exit(main())
