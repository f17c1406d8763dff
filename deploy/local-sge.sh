#!/usr/bin/env bash
# A Grid Engine of one node on this machine, for trying things out. Run it as root on Debian, after
#   apt-get install --no-install-recommends iproute2 libdb5.3 libhwloc15 libjemalloc2 libmunge2 libtirpc3
#
#   deploy/local-sge.sh start /tmp/sge
#   export PATH=/tmp/sge/bin:$PATH                   qsub, qstat, qdel and the rest
#   on-sge cvdist run ... --cluster ...              for a command that its jobs must connect to
#   deploy/local-sge.sh stop /tmp/sge
#
# Debian's packages would start a system-wide cluster, so they are only fetched and unpacked, into that folder
# like all that it writes. Grid Engine listens on every interface, so it gets a network that has only loopback.
set -euo pipefail
PATH=$PATH:/usr/sbin

unpack() {
    mkdir -p "$folder/packages"
    (cd "$folder/packages" && apt-get download -qq -o APT::Sandbox::User=root gridengine-{common,client,master,exec})
    for package in "$folder"/packages/*.deb; do dpkg --extract "$package" "$folder/unpacked"; done
}

# Each command enters the cluster's network, where this machine is called localhost.
write_commands() {
    mkdir -p "$folder/bin"
    cat >"$folder/bin/on-sge" <<SCRIPT
#!/bin/sh
export SGE_ROOT=$SGE_ROOT SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445 PATH=$folder/bin:\$PATH
exec $(command -v nsenter) --net=$folder/net --uts=$folder/uts "\$@"
SCRIPT
    for name in qsub qstat qdel qconf qmod qalter qhost; do
        printf '#!/bin/sh\nexec %s %s "$@"\n' "$folder/bin/on-sge" "$programs/$name" >"$folder/bin/$name"
    done
    chmod +x "$folder"/bin/*
}

# The master and its tools load a library from /usr/lib/gridengine, so they alone are shown one.
as_installed() {
    LD_LIBRARY_PATH=$programs on-sge unshare --mount sh -c \
        'mount -t overlay -o "ro,lowerdir=$0:/usr/lib" overlay /usr/lib && exec "$@"' "${programs%/*}" "$@"
}

configure() {
    local common=$SGE_ROOT/default/common arch
    rm -rf "$SGE_ROOT"
    mkdir -p "$common" "$SGE_ROOT"/{bin,lib,utilbin,spool/{db,qmaster/job_scripts,execd}}
    arch=$("$shared/util/arch")
    for kind in bin lib utilbin; do ln -s "$programs" "$SGE_ROOT/$kind/$arch"; done
    ln -s "$shared/util" "$SGE_ROOT/util"
    echo localhost >"$common/act_qmaster"
    sed -e "s|/var/spool/gridengine/spooldb|$SGE_ROOT/spool/db|; s|/var/spool/gridengine|$SGE_ROOT/spool|" \
        -e "s|sgeadmin|none|; s|/usr/sbin|$SGE_ROOT/bin|" "$shared/default-bootstrap" >"$common/bootstrap"
    sed -E -e "s|/var/spool/gridengine|$SGE_ROOT/spool|; s|^(min_[ug]id) .*|\1 0|; s|^mailer .*|mailer /bin/true|" \
        -e "s|^login_shells .*|login_shells none|; s|^load_report_time .*|load_report_time 00:00:02|" \
        "$shared/default-configuration" >"$SGE_ROOT/configuration"
    as_installed "$programs/spoolinit" berkeleydb libspoolb "$SGE_ROOT/spool/db" init
    as_installed "$programs/spooldefaults.bin" configuration "$SGE_ROOT/configuration"
    as_installed "$programs/spooldefaults.bin" complexes "$shared/util/resources/centry"
    as_installed "$programs/spooldefaults.bin" usersets "$shared/util/resources/usersets"
    as_installed "$programs/spooldefaults.bin" managers root
}

# Loads one of qconf's templates, as a sed script changes it.
amend() {
    qconf "$1" | sed -E "$3" >"$SGE_ROOT/amended"
    qconf "$2" "$SGE_ROOT/amended"
}

add_queue() {
    qconf -as localhost
    qconf -Ap "$shared/util/resources/pe/smp"
    amend -ssconf -Msconf 's/^(schedule_interval) .*/\1 0:0:1/; s/^(flush_(submit|finish)_sec) .*/\1 1/'
    amend -sq -Aq 's/^(qname) .*/\1 all.q/; s/^(hostlist) .*/\1 localhost/; s/^(slots) .*/\1 12/
        s/^(pe_list) .*/\1 smp/; s/^(load_thresholds) .*/\1 NONE/'
}

# Repeats a command until it succeeds, for up to 30 seconds.
await() {
    local end=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.2
    done
}

master_answers() { qconf -sm &>/dev/null; }
node_has_reported() { qhost -F mem_free | grep -q mem_free; }
queue_is_empty() { [[ -z $(qstat -u '*') ]]; }
none_is_running() { [[ -z $(daemons) ]]; }

# A stale pid file may name some other process by now.
daemons() {
    local pid
    for pid in $(cat "$SGE_ROOT"/spool/{qmaster/qmaster,execd/localhost/execd}.pid 2>/dev/null); do
        if grep -qsE '^sge_(qmaster|execd)$' "/proc/$pid/comm" && ! grep -qs zombie "/proc/$pid/status"; then
            echo "$pid"
        fi
    done
}

start() {
    none_is_running || { echo "A Grid Engine already runs from $folder." >&2; exit 1; }
    [[ -x $programs/sge_execd ]] || unpack
    write_commands
    trap 'echo "Grid Engine did not start. Its logs are in $SGE_ROOT/spool." >&2; stop' EXIT
    touch "$folder"/{net,uts}
    unshare --net="$folder/net" --uts="$folder/uts" sh -c 'ip link set lo up && hostname localhost'
    configure >/dev/null
    as_installed "$programs/sge_qmaster"
    await master_answers
    add_queue &>"$SGE_ROOT/spool/qconf.log"
    on-sge "$programs/sge_execd"
    await node_has_reported
    trap - EXIT
    echo "export PATH=$folder/bin:\$PATH"
}

stop() {
    if ! none_is_running; then
        qdel -u '*' >/dev/null && await queue_is_empty || true
        kill -KILL $(daemons)
        await none_is_running
    fi
    umount "$folder"/{net,uts} 2>/dev/null || true
}

if [[ $# -ne 2 || ! $1 =~ ^(start|stop)$ || $(realpath -m "$2") =~ [^[:alnum:]/._-] ]]; then
    echo "usage: $0 start FOLDER | stop FOLDER    (a path of letters, digits and ./_-)" >&2
    exit 2
fi
folder=$(realpath -m "$2")
programs=$folder/unpacked/usr/lib/gridengine shared=$folder/unpacked/usr/share/gridengine
SGE_ROOT=$folder/root PATH=$folder/bin:$PATH
"$1"
