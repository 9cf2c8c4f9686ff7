# Completion of ctrace's command line, for fish.

set -l table (string split -n \n -- '
@TABLE@
')
set -g __ctrace_takes_value (string replace -rf '^([^|]+)\|[^|]+\|[^|].*' '$1' -- $table)

function __ctrace_command
    set -l words (commandline -opc)
    contains -- "$words[2]" record report diff list; and echo $words[2]; or echo trace
end

# Prints the words from the first that is no option or value, and fails if there is none.
function __ctrace_operands
    set -l words (commandline -opc)[2..]
    test (__ctrace_command) = trace; or set -e words[1]
    while string match -q -- '-?*' "$words[1]"
        contains -- $words[1] $__ctrace_takes_value; and set -e words[1]
        set -e words[1]
    end
    string join -- \n $words
    set -q words[1]
end

# The options after a program are its own.
function __ctrace_offers
    set -l command (__ctrace_command)
    contains $command $argv; or return
    not contains $command trace record; or not __ctrace_operands >/dev/null
end

function __ctrace_program
    set -l words (__ctrace_operands | string escape) (commandline -ct)
    test "$words"; and complete -C "$words"
end

# The functions of the process or the trace file that the command line names.
function __ctrace_functions
    set -l words (commandline -opc)
    set -l query list -p (string match -rg -- ' -p *(\d+)' "$words")
    test (__ctrace_command) = report; and set query report (__ctrace_operands)[1]
    DEBUGINFOD_URLS='' timeout 5 $words[1] $query --json 2>/dev/null |
        sed -nE '/\+0x/d; s/.*"function": ?"([^"(]+).*/\1/p'
end

complete -c ctrace -n 'test (count (commandline -opc)) = 1' -a 'record report diff list'
complete -c ctrace -n 'contains (__ctrace_command) trace record list' -f -a '(__ctrace_program)'

for row in $table
    echo $row | read -l -d '|' name commands value description
    set -l spec -s (string sub -s 2 -- $name)
    string match -q -- '--*' $name; and set spec -l (string sub -s 3 -- $name)
    switch "$value"
        case ''
        case @any
            set -a spec -x
        case @file
            set -a spec -rF
        case @pid
            set -a spec -xa '(__fish_complete_pids)'
        case @function
            set -a spec -xa '(__ctrace_functions)'
        case '*'
            set -a spec -xa $value
    end
    complete -c ctrace -n "__ctrace_offers $commands" $spec -d $description
end
