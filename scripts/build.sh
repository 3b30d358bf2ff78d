# shellcheck shell=bash
# How ./weft and ./race bring their jars up to date. The caller sets $root to the checkout, and sources launcher.sh.

# is_stale STAMP MODULE...: folders count as sources, so that a deleted file is noticed.
is_stale() {
  local stamp=$1 module sources=("$root/pom.xml" "$root/packaging/classes.xml")
  shift
  for module; do sources+=("$root/$module/pom.xml" "$root/$module/src/main"); done
  [[ ! -e $stamp || -n $(find "${sources[@]}" -newer "$stamp" -print -quit) ]]
}

# maven MODULE ARGUMENT...: builds the module and those that it needs. Maven's output is shown only if it fails.
maven() {
  local module=$1 log=$root/target/build.log
  shift
  type -P mvn >/dev/null || fail "building needs Maven, and mvn is not on the PATH"
  echo "weft: building..." >&2
  mkdir -p "$root/target" || fail "cannot build in $root"
  if ! (cd "$root" && JAVA_HOME=$jdk mvn --batch-mode --quiet --projects "$module" --also-make \
    -Dmaven.test.skip -Dweft.noArchive "$@") </dev/null >"$log" 2>&1 9<&-
  then
    cat "$log" >&2
    fail "the build failed"
  fi
}

# build MODULE DEPENDENCY...: brings the module's jar and libraries up to date.
build() {
  # Maven leaves a jar alone whose classes are unchanged, but copies the libraries in every build.
  local stamp=$root/$1/target/lib started=$root/target/build.started
  mkdir -p "$root/target" || fail "cannot build in $root"
  {
    lock "$root/target"
    # Cleaning one module with those that it needs takes the models, and leaves this jar.
    [[ ! -f $root/$1/target/weft-$1.jar || ! -d $root/target/models ]] || is_stale "$stamp" "$@" || return 0
    touch "$started" || fail "cannot build in $root"
    # Maven would leave a library that is no longer needed.
    rm -rf "$stamp"
    maven "$1" package
    # A file that was saved while Maven ran must count as newer.
    touch -r "$started" "$stamp"
  } 9<"$root/target"
}

# use_module MODULE DEPENDENCY...: has launch run the module, which is built first if need be.
use_module() {
  find_jdk
  build "$@"
  use_jars "$root/$1/target/lib" "$root/$1/target/weft-$1.jar"
}
