#!/usr/bin/env bash
# Runs the tests of this folder as an ordinary user, in new user, mount, PID and network namespaces.
# A kubelet that is the host's root would change the host's sysctls, cgroups and firewall.
#
# usage: run.sh [ARGUMENT FOR PYTEST...]
#
# Root runs them as the user slicewise-kubelet, whom it adds if need be. The logs of the last run
# are kept in build/kubelet.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022

readonly slicewise=${SLICEWISE:-build/slicewise} python=${PYTHON:-/usr/bin/python3}
readonly logs=build/kubelet most_seconds=900
readonly search_path=/usr/sbin:/usr/bin:/sbin:/bin
readonly namespaces=(unshare --user --map-root-user --map-auto --mount --pid --fork --kill-child
    --mount-proc --net --uts --ipc)

die() {
    echo "test-kubelet: $*" >&2
    exit 1
}

# Sets `user`, and `as_user` to the words that run a command as that user with no environment.
choose_user() {
    as_user=(setpriv --pdeathsig KILL)
    if [[ $(id -u) != 0 ]]; then
        user=$(id -un)
    else
        user="slicewise-kubelet"
        if ! id "$user" >/dev/null 2>&1; then
            echo "Adding the user $user, who cannot log in"
            # Only a user that is no system account is given subordinate IDs.
            PATH=$search_path useradd --no-create-home --home-dir /nonexistent \
                --shell /usr/sbin/nologin --user-group "$user"
        fi
        as_user+=(--reuid "$user" --regid "$(id -g "$user")" --clear-groups)
    fi
    [[ $(id -u "$user") != 0 ]] || die "$user has the user ID 0, and no kubelet may run as root"
    as_user+=(env --ignore-environment --chdir=/ "PATH=$search_path")
}

check_host() {
    local file refusal
    for file in /etc/subuid /etc/subgid; do
        grep -qsE "^($user|$(id -u "$user")):" "$file" || die "$user has no range in $file." \
            "As root, give it a free one with: usermod --add-subuids FIRST-LAST" \
            "--add-subgids FIRST-LAST $user"
    done
    refusal=$("${as_user[@]}" "${namespaces[@]}" true 2>&1) ||
        die "this host does not let $user make the user namespace that the kubelets run in:" \
            "$refusal. A container's seccomp profile can forbid it, and so can the sysctls" \
            "user.max_user_namespaces, kernel.unprivileged_userns_clone and" \
            "kernel.apparmor_restrict_unprivileged_userns. \`make test\` needs none."
}

# The user may be unable to read the checkout and the cache, so all that it needs is copied.
fill_stage() {
    local control_plane kubelet helm containerd
    control_plane=${SLICEWISE_CONTROL_PLANE:-$(test/setup/control-plane.sh)}
    kubelet=$(test/setup/kubelet.sh)
    helm=$(test/setup/helm.sh)
    containerd=$(test/setup/containerd.sh)

    mkdir "$stage"/{bin,build,logs}
    cp -R config deploy test "$stage"
    cp "$slicewise" "$stage/build/slicewise"
    cp "$control_plane"/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler,kubectl} \
        "$kubelet/kubelet" "$helm/helm" "$containerd"/* "$stage/bin"
    # This asks dpkg, whose files are hidden in the namespaces.
    deploy/packaging/rootfs.sh "$slicewise" "$stage/build/rootfs"
    chmod -R a+rX "$stage"
    chown "$user" "$stage/logs"
}

# It is process 1 in the namespaces: it reaps what containerd leaves, and all ends when it does.
inside() {
    local folder
    for folder in /run /var/lib /var/log /tmp; do
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done
    # Of the host's /tmp, only the current folder stays in sight.
    mkdir "$PWD"
    mount --no-canonicalize --bind . "$PWD"
    cd "$PWD"
    ip link set lo up
    ip address add 10.96.0.1/32 dev lo
    "$@" &
    wait $!
}

keep_logs() {
    rm -rf "$logs"
    mkdir -p "$logs"
    (cd "$stage/logs" && find . -type f -name '*.log' -print0 |
        xargs -0r cp --parents --target-directory "$OLDPWD/$logs") || true
    rm -rf "$stage"
}

choose_user
check_host
# Not under $TMPDIR, which may be private too.
stage=$(mktemp -d /tmp/slicewise-kubelet.XXXXXX)
trap keep_logs EXIT
fill_stage

setpriv --pdeathsig KILL timeout --foreground --signal=KILL "$most_seconds" "${as_user[@]}" \
    "PATH=$stage/bin:$search_path" "HOME=$stage/logs" "SLICEWISE_CONTROL_PLANE=$stage/bin" \
    "${namespaces[@]}" --wd="$stage" bash -ec "$(declare -f inside); inside \"\$@\"" inside \
    "$python" -B -m pytest test/kubelet -p no:cacheprovider \
    --basetemp="$stage/logs/run" --durations=10 "$@" ||
    die "failed with status $?; the programs' logs are in $logs"
