#compdef dramstat
# The build appends _dramstat_tables, which sets the commands' names, and for one command its
# synopsis and its options.

_dramstat_events() {
    local -a names=(${${${(f)"$($program list -f csv 2>/dev/null)"}[2,-1]}%%,*})
    compset -P '*,'
    compadd -M 'm:{a-zA-Z}={A-Za-z}' -q -S , -a names
}

_dramstat_value() {
    case $1 in
    *FILE*) _files ;;
    DIR) _files -/ ;;
    *EVENT*) _dramstat_events ;;
    PID*) _pids ;;
    \[[[:lower:]]*) compadd -- ${(s:|:)${${1#?}%%\]*}} ;;
    *) _message -- "$1" ;;
    esac
}

_dramstat() {
    local program=$words[1] command operands dashes=${words[(i)--]}
    local -a subcommands specs
    if ((dashes < CURRENT)); then
        shift $dashes words
        ((CURRENT -= dashes))
        _normal
        return
    fi
    if ((CURRENT > 2)) && [[ $words[2] == [a-z]* ]]; then
        command=$words[2]
        shift words
        ((CURRENT--))
    fi
    _dramstat_tables "$command"
    if ((CURRENT == 2)) && [[ $command == (|help) && $PREFIX != -* ]]; then
        _describe command subcommands
    else
        _arguments -s : $specs '*: :{_dramstat_value "$operands"}'
    fi
}
