# shellcheck shell=bash
# Sourced by each case, whose first argument is the build folder. It leaves the case in an empty
# folder, with a cairn on PATH that any user can run.
set -euo pipefail

scratch=$(mktemp -d)
clean_up() {
  local running
  mapfile -t running < <(jobs -p)
  ((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
  wait
  rm -rf "$scratch"
}
trap clean_up EXIT
cp -r "$1/bin" "$1/lib" "$scratch"
chmod -R a+rX "$scratch"
PATH=$scratch/bin:$PATH
mkdir "$scratch/work"
cd "$scratch/work"
unset DEBUGINFOD_URLS

need() {
  command -v "$1" >/dev/null || {
    echo "skipped: $1 is not installed"
    exit 77
  }
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# wait_until COMMAND...
wait_until() {
  for _ in {1..600}; do
    "$@" &>/dev/null && return
    sleep 0.1
  done
  echo "gave up waiting for: $*"
  return 1
}

# expect CONDITION [SUMMARY OPTION...]: out.cairn is complete, and CONDITION holds in Python, with
# the fields of the summary's JSON as variables.
expect() {
  cairn summary --json "${@:2}" out.cairn | python3 -c '
import json, sys
summary = json.load(sys.stdin)
if not (summary["complete"] and eval(sys.argv[1], dict(summary))):
    sys.exit(f"expected a complete profile with {sys.argv[1]}:\n{json.dumps(summary, indent=1)}")
' "$1"
}
