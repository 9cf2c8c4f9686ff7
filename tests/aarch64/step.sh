#!/bin/sh
# In the guest, `step.sh NAME COMMAND` runs a shell command and keeps its streams, its status and
# its start and end times in /out/NAME, which it knows as $OUT.
export OUT="/out/$1"
mkdir -p "$OUT"
cut -d' ' -f1 /proc/uptime >"$OUT/times"
# The pipe waits for a daemon's output too.
# shellcheck disable=SC2016
setsid timeout -s KILL 60 sh -c 'echo $$ >/tmp/group
	{ sh -c "$0"; echo $? >"$OUT/status"; } 2>"$OUT/stderr" | cat >"$OUT/stdout"' "$2"
# What hangs must not slow the later steps.
kill -KILL "-$(cat /tmp/group)" 2>/dev/null
cut -d' ' -f1 /proc/uptime >>"$OUT/times"
echo "$1: status $(cat "$OUT/status"), from and to $(xargs <"$OUT/times")"
