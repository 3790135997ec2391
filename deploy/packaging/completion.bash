# bash completion for slicewise. The program supplies the candidates.

_slicewise() {
    local line=${COMP_LINE:0:COMP_POINT} words reply
    # Not COMP_WORDS, which is also split at = and :. Without -r, "a\ b" stays one word.
    # shellcheck disable=SC2162
    read -a words <<<"$line"
    [[ $line == *[^\\][[:space:]] ]] && words+=("")

    reply=$("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null) || return
    COMPREPLY=()
    while IFS= read -r line; do
        case $line in
        :0) compopt -o default 2>/dev/null ;;
        :16) compopt -o dirnames 2>/dev/null ;;
        :*) ;;
        *) COMPREPLY+=("${line%%$'\t'*}") ;;
        esac
    done <<<"$reply"
}

complete -F _slicewise slicewise kubectl-slicewise
