# Completion of ctrace's command line, for the bash-completion package.
# shellcheck shell=bash

# Prints each option of the command, then a bar, and then the value that it takes.
_ctrace_rows() {
	awk -F '|' -v command="$command" '$2 ~ command { print $1 "|" $3 }' <<'END'
@TABLE@
END
}

# Prints the options of the command. Those that take a value end in =.
_ctrace_options() {
	_ctrace_rows | sed 's/|..*/=/; s/|//' | tr '\n' ' '
}

_ctrace_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Sets `operand` to the index of the first word that is no option or value, and `pid` from -p.
_ctrace_scan() {
	local i=2 takes_value

	[[ $command == trace ]] && i=1
	takes_value=" $(_ctrace_options)"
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
	local pids=(/proc/[0-9]*) value

	value=$(_ctrace_rows | awk -F '|' -v name="$prev" '$1 == name { print $2 }')
	case $value in
	'') return 1 ;;
	@any) ;;
	@function) _ctrace_functions ;;
	@file) _filedir ;;
	@pid) _ctrace_offer "${pids[@]#/proc/}" ;;
	*) _ctrace_offer "$value" ;;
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
		_ctrace_offer "$(_ctrace_options | sed -E 's/(^| )(-.)=/\1\2/g')"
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
