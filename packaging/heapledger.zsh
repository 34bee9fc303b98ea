#compdef heapledger
# Completion for zsh. Commands and options come from --help, so they are never out of date.

local tool=$words[1]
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
        flags=(${(fu)"$($tool $verb --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')"})
        compadd -a flags
    elif [[ $option == (run|--) ]]; then
        _command_names -e
    else
        _files
    fi
    ;;
esac
