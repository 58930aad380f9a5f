#compdef cairn
# Completion for cairn. It asks cairn's --help, so it knows whatever the installed version has.
local -a candidates
if [[ $PREFIX == -* ]]; then
  candidates=(${(f)"$($words[1] ${words[2]:#-*} --help 2>/dev/null |
    sed -n 's/^  \(-[^ ]*\(, -[^ ]*\)*\).*/\1/p' | grep -oE -- '--[a-z][a-z-]*')"})
  _describe option candidates
elif ((CURRENT == 2)); then
  candidates=(${(f)"$($words[1] --help |
    sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\) */\1:/p')"})
  _describe command candidates
elif [[ $words[2] == (run|massif) ]]; then
  _alternative 'commands:program:_command_names -e' 'files:file:_files'
else
  _files
fi
