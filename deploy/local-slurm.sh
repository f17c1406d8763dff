#!/usr/bin/env bash
# A Slurm of three nodes on this machine's loopback, for trying things out. Run it as root, after
#   apt-get install --no-install-recommends slurmctld slurmd slurm-client munge slurm-wlm-basic-plugins
#
#   deploy/local-slurm.sh start /tmp/slurm [PORT]    uses PORT (16817) and the three above it
#   export SLURM_CONF=/tmp/slurm/slurm.conf
#   deploy/local-slurm.sh stop /tmp/slurm
#
# All that it writes is in that folder. munge wants a short path, whose parents anyone may enter.
set -euo pipefail
PATH=$PATH:/usr/sbin

configure() {
    cat <<CONF
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.sock
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool/%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd-%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
JobCompType=jobcomp/filetxt
JobCompLoc=$folder/jobcomp.txt
NodeName=n[1-3] NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=[$((port + 1))-$((port + 3))] CPUs=4 RealMemory=8000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
}

# Repeats a command until it succeeds, for up to 20 seconds.
await() {
    local end=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.2
    done
}

nodes_are_idle() { [[ $(sinfo --noheader --states=idle --format=%D) == 3 ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
none_is_running() { [[ -z $(daemons) ]]; }

# A stale pid file may name some other process by now.
daemons() {
    local pid
    for pid in $(cat "$folder"/*.pid 2>/dev/null); do
        if grep -qsE '^(slurmctld|slurmd|munged)$' "/proc/$pid/comm" && ! grep -qs zombie "/proc/$pid/status"; then
            echo "$pid"
        fi
    done
}

start() {
    none_is_running || { echo "A Slurm already runs from $folder." >&2; exit 1; }
    mkdir -p "$folder"/{state,spool/n{1,2,3}}
    chmod 755 "$folder"
    configure >"$SLURM_CONF"
    trap 'echo "Slurm did not start. Its logs are in $folder." >&2; stop' EXIT
    [[ -f $folder/munge.key ]] || mungekey --create --keyfile="$folder/munge.key"
    munged --key-file="$folder/munge.key" --socket="$folder/munge.sock" --pid-file="$folder/munged.pid" \
        --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
    slurmctld -c
    for node in n1 n2 n3; do slurmd -N $node; done
    await nodes_are_idle
    trap - EXIT
    echo "export SLURM_CONF=$SLURM_CONF"
}

stop() {
    none_is_running && return
    scancel --partition=debug && await queue_is_empty || true
    kill $(daemons)
    await none_is_running
}

if [[ $# -lt 2 || ! $1 =~ ^(start|stop)$ ]]; then
    echo "usage: $0 start FOLDER [PORT] | stop FOLDER" >&2
    exit 2
fi
folder=$(realpath -m "$2") port=${3:-16817}
export SLURM_CONF=$folder/slurm.conf
"$1"
