# Completion of ctrace's command line, for the bash-completion package.
# shellcheck shell=bash

# Prints the options of a command. Those that take a value end in =.
_ctrace_options() {
	local live='-f -p= -s= --budget= --duration= --no-cache --no-follow --probe= --runtime='
	live+=' --children --program= --sample --signature='
	local calls='-D= -e= -F= -k --args --heap --last= --lines --slower= --slowest= --syscalls --waits'
	calls+=' --inlined --own --span='
	local views='-c --group= --format= --json --max-leak= --max-peak= --per-thread --raw-times'
	views+=' --by= --fold --names= --no-fold -r -t --sort= --top= --interval='

	echo '-o= -q --color= --help --version'
	case $1 in
	trace) echo "$live $calls $views --stacks --watch" ;;
	record) echo "$live $calls" ;;
	report) echo "$calls $views --from= --to= --tid= --serve" ;;
	diff) echo '--by= --exact --json --max-calls= --max-time= --time-floor=' ;;
	list) echo '-e= -F= -p= --json --lines --names= --no-cache --probe=' ;;
	esac
}

_ctrace_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Sets `operand` to the index of the first word that is no option or value, and `pid` from -p.
_ctrace_scan() {
	local i=2 takes_value

	[[ $command == trace ]] && i=1
	takes_value=" $(_ctrace_options "$command" | tr '\n' ' ')"
	for (( ; i < ${#words[@]}; i++)); do
		case ${words[i]} in
		--) operand=$((i + 1)) && return ;;
		-p) pid=${words[++i]-} ;;
		-p*) pid=${words[i]#-p} ;;
		-*) [[ $takes_value == *" ${words[i]}= "* ]] && ((i++)) ;;
		*) operand=$i && return ;;
		esac
	done
}

# The functions of the program, the process or the trace file that the command line names.
_ctrace_functions() {
	local typed=${cur//[\\\'\"]/} bang='' target=${operand:+${words[operand]-}} query name

	[[ $typed == '!'* ]] && bang='!' typed=${typed#!}
	target=${target/#\~\//$HOME/}
	if [[ $command == report ]]; then
		[[ -f ${target:=ctrace.data} ]] || return
		query=(report -- "$target")
	elif [[ $pid ]]; then
		query=(list ${typed:+-e "$typed*"} -p "$pid")
	else
		query=(list ${typed:+-e "$typed*"} -- "$target")
	fi
	while IFS= read -r name; do
		[[ $name == "$typed"* && $name != *+0x* ]] || continue
		[[ $cur == [\'\"]* ]] && name=$bang$name || printf -v name %q "$bang$name"
		COMPREPLY+=("$name")
	done < <(DEBUGINFOD_URLS='' timeout 5 "${words[0]/#\~\//$HOME/}" "${query[0]}" --json \
		"${query[@]:1}" 2>/dev/null | sed -nE 's/.*"function": ?"([^"(]+).*/\1/p' | sort -u)
	[[ $cur == [\'\"]* ]] || __ltrim_colon_completions "$cur"
}

# Fails if the previous word takes no value.
_ctrace_value() {
	local pids=(/proc/[0-9]*)

	[[ " $(_ctrace_options "$command")" == *[[:space:]]"$prev="* ]] || return
	case $prev in
	-e | -F) _ctrace_functions ;;
	-o | --program) _filedir ;;
	-p) _ctrace_offer "${pids[@]#/proc/}" ;;
	--by) [[ $command == diff ]] && _ctrace_offer path function || _ctrace_offer function module file ;;
	--names) _ctrace_offer short full ;;
	--color) _ctrace_offer auto always never ;;
	--format)
		_ctrace_offer tree summary graph paths chrome folded flame callgrind pprof heap massif locks \
			html trace
		;;
	--top) _ctrace_offer all ;;
	--probe) _ctrace_offer auto trap jump ;;
	--runtime) _ctrace_offer jvm python dotnet ;;
	--sort) _ctrace_offer self total calls p50 p99 max name cpu blocked ;;
	esac
	return 0
}

_ctrace() {
	local cur prev words cword command=trace operand='' pid='' i

	_init_completion -s -n : || return
	# Between two words, that gives a blank, and bash may count the next word as the current one.
	cur=${cur# }
	[[ ! $cur && ${words[cword]} ]] && words=("${words[@]:0:cword}" '' "${words[@]:cword}")
	((cword > 1)) && [[ ${words[1]} == @(record|report|diff|list) ]] && command=${words[1]}
	_ctrace_scan
	if [[ $command == @(trace|record) && $operand ]] && ((operand < cword)); then
		# The rest is the program's own. Unlike `words`, COMP_WORDS is split at = and :.
		for ((i = operand; i < COMP_CWORD; i++)); do
			[[ ${COMP_WORDS[i]} == "${words[operand]}" ]] && break
		done
		_command_offset "$i"
	elif _ctrace_value; then
		return
	elif [[ $cur == -* ]]; then
		_ctrace_offer "$(_ctrace_options "$command" | sed -E 's/(^| )(-.)=/\1\2/g')"
		[[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
	elif [[ $command == @(report|diff) ]]; then
		_filedir
	else
		((cword == 1)) && _ctrace_offer record report diff list
		# With nothing typed, thousands of programs would bury those four.
		[[ $cur || $cword -gt 1 ]] || return 0
		compopt -o filenames
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$cur")
	fi
	return 0
} && complete -F _ctrace ctrace
