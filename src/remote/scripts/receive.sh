# Reads a binary whose SHA-256 is $1. It becomes executable only once it is whole, and takes the
# place of the previous copy only once it has run.
fail() {
  echo "$1" >&2
  exit 1
}
digest() {
  sha256sum 2>/dev/null || shasum -a 256 2>/dev/null || openssl dgst -sha256 -r 2>/dev/null
}
umask 077
mkdir -p "$folder" || exit 1
# What a power cut left. A younger one may be another operator's upload.
find "$folder" -name ".upload.*" -mmin +60 -exec rm -f {} + 2>/dev/null
upload=$(mktemp "$folder/.upload.XXXXXX") || exit 1
discard() {
  rm -f "$upload"
}
trap discard EXIT
trap "exit 1" HUP INT PIPE TERM

cat >"$upload" || exit 1
sum=$(digest <"$upload") || fail "it has no sha256sum, shasum or openssl to check the copy with"
[ "${sum%% *}" = "$1" ] || fail "the copy arrived with another SHA-256, and was discarded"
chmod 700 "$upload" || exit 1
said=$("$upload" --version </dev/null 2>&1)
if [ "$said" != "$version" ]; then
  printf "%s\n" "${said##*"$upload: "}" >&2
  # install::DOES_NOT_RUN
  exit 98
fi
mv -f "$upload" "$folder/steward"
