# shellcheck shell=bash
# Finds a Java and starts it. The checkout's scripts and the archive's bin/weft share this file.

native_access=--enable-native-access=ALL-UNNAMED
cache_folder=
cache_flags=()

# In the C locale, as in most containers, or in one that is not installed, Java spoils arguments and file names beyond ASCII.
if [[ $(locale charmap 2>&1) =~ ANSI_X3|LC_ALL ]]; then export LC_ALL=C.UTF-8; fi

fail() {
  echo "weft: $1" >&2
  exit 1
}

# is_recent HOME TOOL
is_recent() {
  local line
  [[ -x $1/bin/$2 && -r $1/release ]] || return 1
  while read -r line; do
    [[ $line =~ ^JAVA_VERSION=\"([0-9]+) ]] && ((BASH_REMATCH[1] >= 25)) && return 0
  done <"$1/release"
  return 1
}

# find_home TOOL NAME: sets $jdk to the home of a Java 25 or later that has the tool.
find_home() {
  local java on_path=()
  while IFS= read -r java; do
    java=$(readlink -f "$java")
    on_path+=("${java%/bin/java}")
  done < <(type -aP java)
  for jdk in ${JAVA_HOME:+"$JAVA_HOME"} ${on_path[@]+"${on_path[@]}"} \
    /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* ~/.sdkman/candidates/java/* ~/.jdks/* \
    {,~}/Library/Java/JavaVirtualMachines/*/Contents/Home /opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home
  do
    is_recent "$jdk" "$1" && return 0
  done
  fail "found no $2 25 or later; install one, or set JAVA_HOME to it"
}

find_java() { find_home java Java; }

find_jdk() { find_home javac JDK; }

# lock FOLDER: locks the folder, which the caller has open as file 9. The system releases it however this process ends.
lock() {
  # macOS has no flock command.
  if type -P flock >/dev/null; then flock 9; else perl -e 'flock STDIN, 2' <&9; fi ||
    echo "weft: warning: cannot lock $1 against other starts" >&2
}

# use_jars FOLDER [JAR]: has launch run that jar and those in the folder.
use_jars() {
  [[ $1 != *:* ]] || fail "Java cannot load from $1, since it splits a class path at each colon"
  jars=(${2:+"$2"} "$1"/*.jar)
  class_path="${2:+$2:}$1/*"
}

# Whether these arguments may lead to the jvm target. Its Vector API module prints a warning and slows start-up.
may_use_jvm_target() {
  [[ " $* " =~ \ --target[\ =]jvm\  || ${1-} == devices ]] && return 0
  [[ $OSTYPE == linux* && $HOSTTYPE == x86_64 ]] || return 0
  ! grep -m 1 '^flags' /proc/cpuinfo 2>/dev/null | grep -w avx2 | grep -qw fma
}

# train CACHE MAIN_CLASS: makes the JDK's AOT cache from a run of that class, which gets a folder to write in.
train() {
  local scratch=$1.new
  rm -rf "$1" "$scratch" && mkdir "$scratch" || return 0
  echo "weft: preparing a quicker start..." >&2
  # The user's flags are for the user's command.
  JDK_JAVA_OPTIONS='' JAVA_TOOL_OPTIONS='' "$jdk/bin/java" "$native_access" "-XX:AOTCacheOutput=$scratch/cache" \
    -cp "$class_path" "$2" "$scratch" </dev/null >"$cache_folder/aot.log" 2>&1 9<&- && mv "$scratch/cache" "$1"
  rm -rf "$scratch"
}

# use_cache TRAINING_CLASS: has launch use an AOT cache in $cache_folder, if there is or can be a current one.
use_cache() {
  local cache=$cache_folder/start.aot stamp=$cache_folder/start.stamp wanted jar
  # The JVM refuses to start with two kinds of archive.
  [[ ${WEFT_AOT-} == off || "${JDK_JAVA_OPTIONS-} ${JAVA_TOOL_OPTIONS-} ${_JAVA_OPTIONS-}" =~ AOT|Xshare|Shared|Archive ]] &&
    return 0
  mkdir -p "$cache_folder" 2>/dev/null && [[ -r $cache_folder ]] || return 0
  # The JVM would take a cache of an older jar, and run its old classes. A failed training is stamped too, and not repeated.
  wanted="$jdk $(cksum "$jdk/release" "${jars[@]}" | LC_ALL=C sort)"
  {
    lock "$cache_folder"
    if [[ ! -f $stamp || $(<"$stamp") != "$wanted" || -n $(find "${jars[@]}" -newer "$stamp") ]]; then
      [[ -w $cache_folder ]] || return 0
      rm -f "$stamp"
      train "$cache" "$1" || true
      echo "$wanted" >"$stamp" || return 0
      # A jar that is dated ahead of this machine's clock must not count as new at every start.
      for jar in "${jars[@]}"; do [[ ! $jar -nt $stamp ]] || touch -r "$jar" "$stamp"; done
    fi
  } 9<"$cache_folder"
  # A JVM that cannot use it, as with another collector, goes without and need not say so.
  if [[ -f $cache ]]; then cache_flags=("-XX:AOTCache=$cache" "-Xlog:aot*=off,cds*=off"); fi
}

# launch MAIN_CLASS ARGUMENT...
launch() {
  local main=$1 flags=(${cache_flags[@]+"${cache_flags[@]}"})
  shift
  if may_use_jvm_target "$@"; then
    # A runtime image without the module would refuse to start.
    if grep -qF jdk.incubator.vector "$jdk/release"; then flags+=(--add-modules=jdk.incubator.vector); fi
  elif [[ ${1-} =~ ^(run|compile|inspect)$ ]]; then
    # These end before the optimising JIT pays, and profiling for it nearly doubles the time of loading.
    flags+=(-XX:TieredStopAtLevel=1)
  fi
  exec "$jdk/bin/java" "$native_access" ${flags[@]+"${flags[@]}"} -cp "$class_path" "$main" "$@"
}

# launch_weft ARGUMENT...
launch_weft() {
  # A cache serves only the modules that it was made with.
  may_use_jvm_target "$@" || use_cache dev.weft.cli.Rehearsal
  launch dev.weft.cli.Main "$@"
}
