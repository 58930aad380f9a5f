#!/bin/bash
# Functions for the tests and benchmarks of cairn attach.

# eventually COMMAND...
eventually() {
  local try
  # The pauses grow, since under emulation the tries would take most of a processor.
  for try in {1..400}; do
    "$@" && return
    sleep "$((try < 50 ? try : 50))e-2"
  done
  echo "never true: $*" >&2
  cat attach.err >&2
  return 1
}

# serve COMMAND...: starts a program that prints "ready", as $server.
serve() {
  rm -f server.out
  "$@" >server.out &
  server=$!
  trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
  eventually grep -qs ready server.out
}

# begin OPTION...: attaches to $server, as $cairn, and returns once that is recording.
begin() {
  rm -f attach.err
  cairn attach "$server" -o out.cairn "$@" 2>attach.err &
  cairn=$!
  eventually grep -qs 'cairn: ' attach.err
  grep -q 'recording process' attach.err || { cat attach.err >&2 && return 1; }
}

finish() {
  kill -INT "$cairn"
  wait "$cairn"
  ! grep 'cairn: warning' attach.err >&2
}

has_answered() { (($(grep -c "done" server.out) == $1)); }

# Has $server do its work once.
poke() {
  local before
  before=$(grep -c "done" server.out || true)
  kill -USR1 "$server"
  eventually has_answered $((before + 1))
}

# cycles COUNT OPTION...
cycles() {
  for ((cycle = 0; cycle < $1; ++cycle)); do
    cairn attach "$server" -o out.cairn --duration=5ms "${@:2}" 2>attach.err || { cat attach.err >&2 && return 1; }
    if grep 'cairn: warning' attach.err >&2; then return 1; fi
  done
}

# The programs exit with 0 on SIGTERM if they are unharmed.
stop_server() {
  kill -TERM "$server"
  wait "$server"
}

# The kilobytes of all mappings that cairn's flags mark as the recorder's, and of its files.
recorders_kilobytes() {
  awk '/^[0-9a-f]+-/ { is_file = /cairn-......\// } /^Size:/ { size = $2 }
    /^VmFlags:/ && (is_file || (/ dd/ && / rr/)) { sum += size } END { print sum + 0 }' "/proc/$server/smaps"
}
