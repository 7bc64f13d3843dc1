# Prints what an install needs to know, and writes nothing. $1 is the home, if one was named.
home=${1:-${HERMES_HOME:-$HOME/.hermes}}
[ "${home#"~/"}" = "$home" ] || home=$HOME/${home#"~/"}
tell() {
  printf "\nsteward-probe %s %s\n" "$1" "$2"
}
locate_steward && tell found "$steward"
tell system "$(uname -s)"
tell machine "$(uname -m)"
tell folder "$folder"

above=$folder
until [ -d "$above" ]; do
  above=$(dirname "$above")
done
cd -P "$above" || exit 1
until [ "$PWD" = / ]; do
  # In Hermes's image the user's folder is the home, and a login does not get HERMES_HOME.
  if [ . -ef "$home" ] || { [ -f config.yaml ] && [ -f cron/jobs.json ]; }; then
    tell inside "$PWD"
  fi
  cd -P .. || break
done
