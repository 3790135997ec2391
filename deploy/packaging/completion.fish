# fish completion for slicewise. The program supplies the candidates.

function __slicewise_complete
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^--[^=]*=' "$typed")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$typed")
    set -l lines ($words[1] __complete $words[2..] "$typed" 2>/dev/null)

    switch "$lines[-1]"
        case :0
            set lines (__fish_complete_path "$value")
        case :16
            set lines (__fish_complete_directories "$value")
        case '*'
            set --erase lines[-1]
    end
    printf '%s\n' "$flag"$lines
end

for program in slicewise kubectl-slicewise
    complete --command $program --erase
    complete --command $program --no-files --arguments '(__slicewise_complete)'
end
