# shellcheck shell=bash
# What ./weft, ./race and .ci/run share. The caller sets $root to the checkout.

native_access=--enable-native-access=ALL-UNNAMED
cache_flags=()

fail() {
  echo "weft: $1" >&2
  exit 1
}

is_recent_jdk() {
  local line
  [[ -x $1/bin/javac && -r $1/release ]] || return 1
  while read -r line; do
    [[ $line =~ ^JAVA_VERSION=\"([0-9]+) ]] && ((BASH_REMATCH[1] >= 25)) && return 0
  done <"$1/release"
  return 1
}

# Sets $jdk to the home of a JDK 25 or later.
find_jdk() {
  local java on_path=()
  while IFS= read -r java; do
    java=$(readlink -f "$java")
    on_path+=("${java%/bin/java}")
  done < <(type -aP java)
  for jdk in ${JAVA_HOME:+"$JAVA_HOME"} ${on_path[@]+"${on_path[@]}"} \
    /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* ~/.sdkman/candidates/java/* ~/.jdks/* \
    {,~}/Library/Java/JavaVirtualMachines/*/Contents/Home /opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home
  do
    is_recent_jdk "$jdk" && return 0
  done
  fail "found no JDK 25 or later; install one, or set JAVA_HOME to it"
}

# is_stale JAR MODULE...: folders count as sources, so that a deleted file is noticed.
is_stale() {
  local jar=$1 module sources=("$root/pom.xml")
  shift
  for module; do sources+=("$root/$module/pom.xml" "$root/$module/src/main"); done
  [[ ! -f $jar || -n $(find "${sources[@]}" -newer "$jar" -print -quit) ]]
}

# Locks the checkout's folder, which the caller has open as file 9. The system releases it however this process ends.
lock() {
  # macOS has no flock command.
  if type -P flock >/dev/null; then flock 9; else perl -e 'flock STDIN, 2' <&9; fi ||
    echo "weft: warning: cannot lock $root against other builds" >&2
}

# build MODULE DEPENDENCY...: brings the module's jar up to date. Maven's output is shown only if it fails.
build() {
  local jar=$root/$1/target/weft-$1.jar log=$root/target/build.log started=$root/target/build.started
  {
    lock
    is_stale "$jar" "$@" || return 0
    type -P mvn >/dev/null || fail "building needs Maven, and mvn is not on the PATH"
    echo "weft: building..." >&2
    { mkdir -p "$root/target" && touch "$started"; } || fail "cannot build in $root"
    if ! (cd "$root" && JAVA_HOME=$jdk MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS-}" \
      mvn --batch-mode --quiet --projects "$1" --also-make -Dmaven.test.skip package) </dev/null >"$log" 2>&1 9<&-
    then
      cat "$log" >&2
      fail "the build failed"
    fi
    # A file that was saved while Maven ran must count as newer.
    touch -r "$started" "$jar"
  } 9<"$root"
}

# Whether these arguments may lead to the jvm target. Its Vector API module prints a warning and slows start-up.
may_use_jvm_target() {
  [[ " $* " =~ \ --target[\ =]jvm\  || ${1-} == devices ]] && return 0
  [[ $OSTYPE == linux* && $HOSTTYPE == x86_64 ]] || return 0
  ! grep -m 1 '^flags' /proc/cpuinfo 2>/dev/null | grep -w avx2 | grep -qw fma
}

# train CACHE CLASS_PATH MAIN_CLASS: makes the JDK's AOT cache from a run of that class, which gets a folder to write in.
train() {
  local scratch=$1.new
  rm -rf "$1" "$scratch" && mkdir "$scratch" || return 0
  echo "weft: preparing a quicker start..." >&2
  # The user's flags are for the user's command.
  JDK_JAVA_OPTIONS='' JAVA_TOOL_OPTIONS='' "$jdk/bin/java" "$native_access" "-XX:AOTCacheOutput=$scratch/cache" \
    -cp "$2" "$3" "$scratch" </dev/null >"$root/target/aot.log" 2>&1 9<&- && mv "$scratch/cache" "$1"
  rm -rf "$scratch"
}

# use_cache MODULE TRAINING_CLASS: has launch use an AOT cache of the module, if there is or can be a current one.
use_cache() {
  local target=$root/$1/target
  local cache=$target/start.aot stamp=$target/start.stamp jars=("$target/weft-$1.jar" "$target"/lib/*.jar) wanted
  # The JVM refuses to start with two kinds of archive.
  [[ ${WEFT_AOT-} == off || "${JDK_JAVA_OPTIONS-} ${JAVA_TOOL_OPTIONS-} ${_JAVA_OPTIONS-}" =~ AOT|Xshare|Shared|Archive ]] &&
    return 0
  # The JVM would take a cache of an older jar, and run its old classes. A failed training is stamped too, and not repeated.
  wanted="$jdk $(cat "$jdk/release" "${jars[@]}" | cksum) $root"
  {
    lock
    if [[ ! -f $stamp || $(<"$stamp") != "$wanted" || -n $(find "${jars[@]}" -newer "$stamp") ]]; then
      [[ -w $target && -w $root/target ]] || return 0
      rm -f "$stamp"
      train "$cache" "$target/weft-$1.jar:$target/lib/*" "$2" || true
      echo "$wanted" >"$stamp" || return 0
    fi
  } 9<"$root"
  # A JVM that cannot use it, as with another collector, goes without and need not say so.
  if [[ -f $cache ]]; then cache_flags=("-XX:AOTCache=$cache" "-Xlog:aot*=off,cds*=off"); fi
}

# launch MODULE MAIN_CLASS ARGUMENT...
launch() {
  local target=$root/$1/target jar=weft-$1.jar main=$2 flags=(${cache_flags[@]+"${cache_flags[@]}"})
  shift 2
  # A cache serves only the modules that it was made with.
  if may_use_jvm_target "$@"; then
    flags=(--add-modules=jdk.incubator.vector)
  elif [[ ${1-} =~ ^(run|compile|inspect)$ ]]; then
    # These end before the optimising JIT pays, and profiling for it nearly doubles the time of loading.
    flags+=(-XX:TieredStopAtLevel=1)
  fi
  exec "$jdk/bin/java" "$native_access" ${flags[@]+"${flags[@]}"} -cp "$target/$jar:$target/lib/*" "$main" "$@"
}
