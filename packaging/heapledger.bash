#!/usr/bin/env bash
# Completion for bash. Commands and options come from --help, so they are never out of date.

# Whether the previous word is run, --, or an option that takes no value.
_heapledger_precedes_program() {
    [[ $previous == run || $previous == -- ]] ||
        "$tool" run --help 2>/dev/null | sed -nE 's/^  ((-.), |    )(--[a-z-]+) .*/\2\n\3/p' |
        grep -qxF -- "${previous:-none}"
}

_heapledger() {
    local tool=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} commands words
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    commands=$("$tool" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    grep -qxF -- "$command" <<<"$commands" || command=run

    case $previous in
    --metric) words='peak live allocated allocations temporary leaked' ;;
    --by | --format | --color)
        words=$(ARGP_HELP_FMT=rmargin=200 "$tool" "$command" --help 2>/dev/null |
            sed -nE "s/ \([^)]*\)|,| or\>//g; s/^ +${previous}[=[]\S+//p")
        ;;
    *)
        if [[ $word == -* ]]; then
            words=$("$tool" "$command" --help 2>/dev/null |
                sed -nE 's/^  (-., |    )(--[a-z][a-z-]+).*/\2/p')
            ((COMP_CWORD == 1)) && words+=' --version'
        elif ((COMP_CWORD == 1)); then
            words=$commands
        elif [[ $command == hook && $previous == hook ]]; then
            words='install uninstall'
        elif [[ $command == run && $word != */* ]] && _heapledger_precedes_program; then
            # Not through -W, which would expand the names of files.
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _heapledger heapledger
