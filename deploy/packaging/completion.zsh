#compdef slicewise kubectl-slicewise
# zsh completion for slicewise. The program supplies the candidates.

_slicewise() {
    local -a lines candidates
    lines=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
    candidates=("${(@)lines[1,-2]/$'\t'/:}")
    compset -P '--[^=]#='

    case $lines[-1] in
    :0) _files ;;
    :16) _files -/ ;;
    *) _describe slicewise candidates ;;
    esac
}

if [[ $funcstack[1] == _slicewise ]]; then
    _slicewise "$@"
else
    compdef _slicewise slicewise kubectl-slicewise
fi
