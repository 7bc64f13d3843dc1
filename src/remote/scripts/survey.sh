# Prints three JSON documents, the one that matters most first. $1 is the days of costs.
days=$1
shift
locate_steward || exit 97
"$steward" "$@" check --json
code=$?
[ $code = 0 ] || [ $code = 3 ] || exit $code
"$steward" "$@" jobs --json 2>/dev/null
# An older Steward has no such command.
"$steward" "$@" costs --days "$days" --json 2>/dev/null
exit $code
