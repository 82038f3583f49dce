#compdef profmill
# Zsh completion for profmill. It asks --help, and so knows the commands and options of any version.

local -a program=(${~words[1]}) rows specs
local help row term text name action

# Sets `rows` to the entries of the lists in the help, each on one line.
_profmill_read_help() {
    setopt local_options extended_glob
    help=$($program --help 2>/dev/null)
    rows=(${(M)${(f)${help//$'\n   ' #/  }}:#  [a-z-]*})
}

_profmill_read_help
while [[ $help == *$'\nCommands:\n'* ]]; do
    if ((CURRENT == 2)); then
        for row in ${(M)rows:#  [a-z-]##  *}; do
            specs+=("${${=row}[1]}:${${=row}[2,-1]}")
        done
        _describe command specs
        return
    fi
    program+=($words[2])
    shift words
    ((CURRENT--))
    _profmill_read_help
done

# What follows is another program's command line.
local -i before=0
[[ $help == Usage:*COMPILER* ]] && before=1
[[ ${help%%$'\n'*} == *' -- COMMAND'* ]] && before=${words[(I)--]}
if ((before && before < CURRENT)); then
    shift $before words
    ((CURRENT -= before))
    _normal
    return
fi

for row in ${(M)rows:#  -*}; do
    term=${${row#  }%%  *}
    text=${${=${row#  $term}}[*]}
    text=${${text//\[/\\[}//\]/\\]}
    case $term in
    *=*\|*) action=":value:(${${term#*=}//|/ })" ;;
    *=*(FILE|LIST|PATH|FOLDER|BINARY)*) action=":${term#*=}:_files" ;;
    *=*) action=":${term#*=}: " ;;
    *) action= ;;
    esac
    for name in ${(s:, :)${term%%=*}}; do
        [[ $name == --* && -n $action ]] && name+==
        specs+=("*${name}[$text]$action")
    done
done
_arguments -S $specs '--help[Explain the command]' '*:file:_files'
