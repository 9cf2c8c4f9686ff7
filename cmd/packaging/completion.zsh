#compdef ctrace
# Completion of ctrace's command line, for zsh.

local -a table=(${(f)"$(<<'END'
@TABLE@
END
)"})

# The functions of the process or the trace file that the command line names.
_ctrace_functions() {
	local -a query=(list -p ${opt_args[-p]%%:*}) names

	[[ $command == report ]] && query=(report ${line[1]:-ctrace.data})
	names=(${(f)"$(DEBUGINFOD_URLS='' timeout 5 $program $query --json 2>/dev/null |
		sed -nE '/\+0x/d; s/.*"function": ?"([^"(]+).*/\1/p')"})
	compadd -a names
}

_ctrace_first() {
	compadd record report diff list
	# With nothing typed, thousands of programs would bury those four.
	[[ -z $PREFIX ]] || _normal
}

local command=trace program=$words[1] row name takers value description
local -a specs
local -A actions=(@any ' ' @file _files @pid _pids @function _ctrace_functions)

if ((CURRENT > 2)) && [[ $words[2] == (record|report|diff|list) ]]; then
	command=$words[2]
	shift words
	((CURRENT--))
fi
local -i dashes=${words[(i)--]}
if [[ $command == (trace|record) ]] && ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi
for row in $table; do
	IFS='|' read -r name takers value description <<<$row
	[[ $takers == *$command* ]] || continue
	[[ $value && $name == --* ]] && name+='='
	[[ $value && $name == -? ]] && name+='+'
	specs+=("*${name}[$description]${value:+:value:${actions[$value]:-($value)}}")
done
case $command:$CURRENT in
trace:2) _arguments $specs '*::command:_ctrace_first' ;;
trace:* | record:*) _arguments -A '-*' $specs '*::command:_normal' ;;
list:*) _arguments $specs ':program:_command_names -e' ;;
*) _arguments $specs '*:file:_files' ;;
esac
