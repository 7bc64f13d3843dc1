# Opens every script. Sets $folder, where a copy is kept, and defines locate_steward.
# $version is what `steward --version` prints here. $wanted is "this", "any" or "named".
version=$1
wanted=$2
named=$3
shift 3
folder="${XDG_DATA_HOME:-$HOME/.local/share}/steward/bin"
# Without a login shell, PATH lacks the folders that people install into.
PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin:/usr/local/bin:/opt/homebrew/bin"

# Sets $steward, or fails.
locate_steward() {
  if [ "$wanted" = named ]; then
    steward=$named
    return 0
  fi
  for steward in steward "$folder/steward"; do
    [ "$("$steward" --version </dev/null 2>/dev/null)" = "$version" ] && return 0
  done
  [ "$wanted" = any ] || return 1
  for steward in steward "$folder/steward"; do
    command -v "$steward" >/dev/null && return 0
  done
  return 1
}
