#compdef heapledger
# Completion for zsh. Commands and options come from --help, so they are never out of date.

local tool=${(Q)words[1]}
local -a verbs flags
verbs=(${(f)"$($tool --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\)  */\1:/p')"})

if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _describe command verbs || _command_names -e
    return
fi

local verb=$words[2] option=$words[CURRENT-1]
((${verbs[(I)${(b)verb}:*]})) || verb=run
[[ $PREFIX == --*=* ]] && option=${PREFIX%%=*} && compset -P 1 '*='
case $option in
--metric) compadd peak live allocated allocations temporary leaked ;;
--by | --format | --color)
    compadd $(ARGP_HELP_FMT=rmargin=200 $tool $verb --help 2>/dev/null |
        sed -nE "s/ \([^)]*\)|,| or\>//g; s/^ +${option}"'[=[]\S+//p')
    ;;
*)
    if [[ $PREFIX == -* ]]; then
        flags=($($tool $verb --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z][a-z-]+).*/\2/p'))
        ((CURRENT == 2)) && flags+=(--version)
        compadd -a flags
    elif [[ $verb == hook && $option == hook ]]; then
        compadd install uninstall
    elif [[ $verb == run ]] && {
        # After an option that takes no value comes the program.
        flags=(run -- $($tool run --help 2>/dev/null |
            sed -nE 's/^  ((-.), |    )(--[a-z-]+) .*/\2 \3/p'))
        ((${flags[(Ie)$option]}))
    }; then
        _command_names -e
    else
        _files
    fi
    ;;
esac
