# Becomes Steward. 97 is script::ABSENT.
locate_steward || exit 97
exec "$steward" "$@"
