# shellcheck shell=bash
# Completion for cairn. It asks cairn's --help, so it knows whatever the installed version has.
_cairn() {
  local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} candidates
  if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
    candidates=$("$1" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p')
  elif [[ $word == -* ]]; then
    ((COMP_CWORD > 1)) || command=
    candidates=$("$1" ${command:+"$command"} --help 2>/dev/null |
      sed -n 's/^  \(-[^ ]*\(, -[^ ]*\)*\).*/\1/p' | grep -oE -- '--[a-z][a-z-]*')
  elif [[ $command == run || $command == massif ]] && [[ $word == ?* && $word != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -f -- "$word")
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "${candidates-}" -- "$word")
}
complete -o default -F _cairn cairn
