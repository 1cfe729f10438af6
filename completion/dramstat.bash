# shellcheck shell=bash
# Completion for dramstat. The build appends _dramstat_tables, which sets the commands' names, and
# for one command its synopsis and each option's choices, or the name of its value.

_dramstat_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_dramstat_files() {
    compopt -o filenames 2>/dev/null
    _dramstat_offer "$1"
}

# The last event of a list, in any letter case.
_dramstat_events() {
    local name last=${current##*,}
    while IFS=, read -r name _; do
        [[ $name == name || ${name,,} != "${last,,}"* ]] || COMPREPLY+=("${current%"$last"}$name")
    done < <("${COMP_WORDS[0]}" list -f csv 2>/dev/null)
}

_dramstat_value() {
    case $1 in
    FILE) _dramstat_files -f ;;
    DIR) _dramstat_files -d ;;
    EVENT*) _dramstat_events ;;
    PID*) _dramstat_offer -W "$(cd /proc && echo [0-9]*)" ;;
    [a-z]*) _dramstat_offer -W "$1" ;;
    esac
}

_dramstat() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command=${COMP_WORDS[1]} commands operands at
    local -A options
    COMPREPLY=()
    for ((at = 1; at < COMP_CWORD; at++)); do
        [[ ${COMP_WORDS[at]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((at + 1))
        elif ((at + 1 == COMP_CWORD)); then
            _dramstat_files -c
        else
            _dramstat_files -f
        fi
        return 0
    done
    # Readline splits --by=socket into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=
    [[ $command == [a-z]* ]] || command=
    _dramstat_tables "$command"
    if [[ $previous == -* && -n ${options[$previous]-} ]]; then
        _dramstat_value "${options[$previous]}"
    elif [[ $current == -* ]]; then
        _dramstat_offer -W "${!options[*]}"
    elif ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        _dramstat_offer -W "$commands"
    elif [[ $operands == *FILE* ]]; then
        _dramstat_files -f
    elif [[ $operands == *EVENT* ]]; then
        _dramstat_events
    elif [[ $operands =~ ^\[([[:lower:]|]+)\] ]]; then
        _dramstat_offer -W "${BASH_REMATCH[1]//|/ }"
    fi
}

complete -F _dramstat dramstat
