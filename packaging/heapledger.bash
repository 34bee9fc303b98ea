#!/usr/bin/env bash
# Completion for bash. Commands and options come from --help, so they are never out of date.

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
            words=$("$tool" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)
        elif ((COMP_CWORD == 1)); then
            words=$commands
        elif [[ $previous == run || $previous == -- ]]; then
            # Not through -W, which would expand the names of files.
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _heapledger heapledger
