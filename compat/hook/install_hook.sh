#!/bin/sh
# install_hook.sh install|uninstall PATH...: libmtrace's name for `heapledger hook --libmtrace`.
case ${1-} in
-h | --help)
    echo "Usage: install_hook.sh install|uninstall PATH..."
    echo "Has each program write libmtrace's log whenever it starts. See heapledger hook --help."
    exit
    ;;
rinstall | runinstall)
    # These once remounted /, which is for the user to do.
    verb=${1#r}
    shift
    set -- "$verb" "$@"
    ;;
esac
exec "$(dirname "$(readlink -f "$0")")/heapledger" hook --libmtrace -- "$@"
