# shellcheck shell=bash
# Bash completion for profmill. It asks --help, and so knows the commands and options of any version.

_profmill_commands() {
    sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$1"
}

# Each as --NAME or --NAME=VALUE.
_profmill_options() {
    sed -nE 's/^  (-[^ ]+, )?(--[^ ]+).*/\2/p' <<<"$1"
}

_profmill() {
    local program=${1/#\~/$HOME} word=$2 help path=() index=1 options
    COMPREPLY=()
    help=$("$program" --help 2>/dev/null)
    while [[ $help == *$'\nCommands:\n'* ]]; do
        if ((index == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -W "$(_profmill_commands "$help")" -- "$word")
            return
        fi
        path+=("${COMP_WORDS[index++]}")
        help=$("$program" "${path[@]}" --help 2>/dev/null)
    done
    options=$(_profmill_options "$help")

    # Bash splits --NAME=VALUE into three words.
    local name=$3
    [[ $name != = ]] || name=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $name == --* && $'\n'$options$'\n' =~ $'\n'"$name"=([^$'\n']*\|[^$'\n']*) ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${BASH_REMATCH[1]//|/ }" -- "$word")
    elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(cut -d= -f1 <<<"$options") --help" -- "$word")
    elif [[ $3 == -- || ($3 == "${path[-1]}" && $help == Usage:*COMPILER*) ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
}

complete -o default -F _profmill profmill
