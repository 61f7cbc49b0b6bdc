# Bash completion for wavenn. Commands, flags and values all come from the program's own help.

# The values of the flag $1, where the help on standard input ends in a list: "a, b (remark) or c".
_wavenn_values() {
    local name='[a-z][a-z0-9]*'
    tr '\n' '\r' | sed -E 's/\r {9,}/  /g' | tr '\r' '\n' |
        sed -En "s/^  (-., |    )$1 [^ ]+ +//p" |
        sed -E 's/ \([^)]*\)|\[[^]]*\]|:[A-Z]+//g; s/.*: //' |
        sed -En "/^$name(, $name)* or $name\$/ s/,| or / /gp"
}

_wavenn() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices help
    local command=("${COMP_WORDS[1]}") commands second_words
    commands=$("$1" --help | sed -En 's/^  ([a-z]+( [a-z]+)?)  .*/\1/p')
    second_words=$(awk -v first="${command[0]}" '$1 == first {print $2}' <<<"$commands")
    [[ $second_words ]] && command+=("${COMP_WORDS[2]}")

    if ((COMP_CWORD == 1)); then
        choices=$(awk '!seen[$1]++ {print $1}' <<<"$commands")
    elif ((COMP_CWORD == ${#command[@]})); then
        choices=$second_words
    else
        help=$("$1" "${command[@]}" --help 2>/dev/null)
        if [[ $word == -* ]]; then
            choices=$(grep -oP '^  (-., |    )\K--[a-z-]+' <<<"$help")
        elif [[ $before =~ ^--[a-z-]+$ ]]; then
            choices=$(_wavenn_values "$before" <<<"$help")
        else
            choices=$(grep -oP '^Usage: .*\] \K[a-z0-9.-]+(\|[a-z0-9.-]+)+$' <<<"$help" | tr '|' ' ')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _wavenn wavenn
