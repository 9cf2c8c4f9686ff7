#!/bin/sh
# In the guest: `attach.sh WAY FLAG...` attaches to ./server, and ends the tracing in that way.
# It leaves the server's state from before and after, and its answers, in $OUT.
set -eu
way=$1
shift

status_of() {
	awk "/^$1:/ { print \$2 }" "/proc/$server/status"
}

state() {
	cat "/proc/$server/maps"
	grep r-xp "/proc/$server/maps" | while IFS='- ' read -r start end _; do
		dd if="/proc/$server/mem" bs=4096 skip=$((0x$start / 4096)) \
			count=$(((0x$end - 0x$start) / 4096)) status=none | md5sum
	done
	ls "/proc/$server/fd"
	grep -hE '^(Sig(Blk|Ign|Cgt|Pnd)|ShdPnd|TracerPid)' "/proc/$server/task/"*/status
}

ask() {
	echo "$1" >&3
	read -r answer <&4
	echo "$answer" >>"$OUT/answers"
}

attach() {
	ctrace record -o "$OUT/data" "$@" -p "$server" 2>"$pipes/messages" 3>&- 4<&- &
	ctrace=$!
	exec 5<"$pipes/messages"
	read -r message <&5
	echo "$message" >&2
}

detach() {
	kill "$ctrace"
	cat <&5 >&2
	wait "$ctrace"
}

# Keeps the server calling work() until `rest`.
load() {
	rm -f "$pipes/rest"
	until [ -e "$pipes/rest" ]; do ask 1000; done &
	loader=$!
}

rest() {
	touch "$pipes/rest"
	wait "$loader"
}

await_answer() {
	size=$(wc -c <"$OUT/answers")
	while [ "$(wc -c <"$OUT/answers")" -le $((size + 8)) ]; do
		kill -0 "$server"
		sleep 0.01
	done
}

await_release() {
	while grep -q '^TracerPid:.[1-9]' "/proc/$server/status"; do sleep 0.01; done
}

pipes=$(mktemp -d)
mkfifo "$pipes/questions" "$pipes/answers" "$pipes/messages"
[ "$way" = crowd ] && sleepers=40
./server "${sleepers-1}" <"$pipes/questions" >"$pipes/answers" &
server=$!
exec 3>"$pipes/questions" 4<"$pipes/answers"
ask 1000
# A new thread blocks every signal until it has run.
while grep -q '^State:.R' "/proc/$server/task/"*/status; do sleep 0.01; done
state >"$OUT/before"

case $way in
idle | crowd)
	attach "$@"
	ask 1000
	detach
	;;
busy)
	load
	attach "$@"
	await_answer
	detach
	rest
	;;
killed)
	load
	attach "$@"
	await_answer
	kill -KILL "$ctrace"
	await_release
	rest
	;;
tracer-killed)
	load
	attach "$@"
	await_answer
	kill -KILL "$(status_of TracerPid)"
	# Its last words must not pass for the next attach's first.
	cat <&5 >&2
	await_release
	rest
	# More than a ring holds, so the probes must notice that nobody drains it.
	ask 1000000
	# The next attach clears what is left.
	attach "$@"
	ask 1000
	detach
	;;
esac

await_release
state >"$OUT/after"
ask 1000
exec 3>&-
wait "$server"
