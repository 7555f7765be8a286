#!/bin/bash
# One-node Slurm 22.05 on loopback, for tests. Debian 12, root, no systemd, no accounting.
#   apt-get update; slurm-up.sh start; PATH=$SLURM_TEST_DIR/bin:$PATH; ...; slurm-up.sh stop
# Debian's packages are unpacked under $DIR, not installed: with sinfo on PATH, every
# snakemake call (even local) runs `scontrol show config` and waits for the controller.
set -euo pipefail
DIR=${SLURM_TEST_DIR:-${TMPDIR:-/tmp}/slurm-test}
PORT=${SLURM_TEST_PORT:-16817}
ROOT=$DIR/root
LIB=$ROOT/usr/lib/$(uname -m)-linux-gnu

stop() {
  if [ -f "$DIR/run/slurmctld.pid" ]; then
    "$DIR/bin/scancel" --user="$(id -un)" || true
    for _ in $(seq 50); do [ -z "$("$DIR/bin/squeue" -h)" ] && break; sleep 0.2; done
  fi
  for d in slurmd slurmctld munged; do
    f=$DIR/run/$d.pid; [ -f "$f" ] || continue
    pid=$(cat "$f")
    if [[ $(readlink "/proc/$pid/exe" || true) == "$ROOT/usr/sbin/$d"* ]]; then
      kill "$pid"
      for _ in $(seq 100); do [ -e "/proc/$pid/exe" ] || break; sleep 0.1; done
    fi
    rm -f "$f"
  done
}

unpack() {  # needs a prior `apt-get update`
  mkdir -p "$DIR/debs" "$ROOT"
  # shellcheck disable=SC2046
  (cd "$DIR/debs" && apt-get -qq download $(
    apt-get install -s --no-install-recommends slurmctld slurmd slurm-client munge |
      awk '/^Inst/{print $2}') slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2)
  for deb in "$DIR"/debs/*.deb; do dpkg -x "$deb" "$ROOT"; done
  # Slurm looks at its own program name: started as slurmd-wlm it ignores Gres=.
  for d in slurmctld slurmd slurmstepd; do ln -sf "$d-wlm" "$ROOT/usr/sbin/$d"; done
}

start() {
  [ -x "$ROOT/usr/sbin/slurmctld" ] || unpack
  stop
  rm -rf "$DIR/state" "$DIR/spool"
  mkdir -p "$DIR"/{bin,run,log,state,spool}
  # NoInAddrAny binds to whatever the host name resolves to, so insist on loopback.
  case $(getent ahostsv4 "$(hostname)" | awk 'NR==1{print $1}') in
    127.*) ;; *) echo "host name does not resolve to loopback; refusing to start" >&2; exit 1;;
  esac
  cat >"$DIR/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$PORT
SlurmdPort=$((PORT + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
# A requeued job waits for its credential to expire: two minutes by default.
AuthInfo=socket=$DIR/run/munge.sock,cred_expire=10
PluginDir=$LIB/slurm-wlm
StateSaveLocation=$DIR/state
SlurmdSpoolDir=$DIR/spool
SlurmctldPidFile=$DIR/run/slurmctld.pid
SlurmdPidFile=$DIR/run/slurmd.pid
SlurmctldLogFile=$DIR/log/slurmctld.log
SlurmdLogFile=$DIR/log/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=600
KillWait=5
GresTypes=gpu
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=64 RealMemory=128000 Gres=gpu:a100-80gb:4
PartitionName=cpu Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=gpu Nodes=ALL MaxTime=INFINITE State=UP
PartitionName=short Nodes=ALL MaxTime=1 State=UP
CONF
  # A gpu gres needs a device file each; any character device will do.
  for i in 0 1 2 3; do [ -e "$DIR/run/gpu$i" ] || mknod "$DIR/run/gpu$i" c 1 3; done
  # Slurm leaves CUDA_VISIBLE_DEVICES alone, so a test can hide these from a job by emptying it.
  echo "Name=gpu Type=a100-80gb File=$DIR/run/gpu[0-3] Flags=no_gpu_env" >"$DIR/gres.conf"
  # Wrappers, because Snakemake's jobstep plugin drops SLURM_CONF before it calls srun.
  for c in sbatch srun squeue sinfo scancel scontrol sacct sacctmgr sshare; do
    printf '#!/bin/sh\nSLURM_CONF=%s LD_LIBRARY_PATH=%s exec %s "$@"\n' \
      "$DIR/slurm.conf" "$LIB:$LIB/slurm-wlm" "$ROOT/usr/bin/$c" >"$DIR/bin/$c"
    chmod +x "$DIR/bin/$c"
  done
  # Snakemake looks an account up before it submits, and there is no accounting to ask.
  printf '#!/bin/sh\necho lab; echo 00123\n' >"$DIR/bin/sacctmgr"
  export SLURM_CONF=$DIR/slurm.conf LD_LIBRARY_PATH=$LIB:$LIB/slurm-wlm
  (umask 077; head -c 128 /dev/urandom >"$DIR/munge.key")
  "$ROOT/usr/sbin/munged" --key-file="$DIR/munge.key" --socket="$DIR/run/munge.sock" \
    --pid-file="$DIR/run/munged.pid" --log-file="$DIR/log/munged.log" --seed-file="$DIR/run/munged.seed"
  "$ROOT/usr/sbin/slurmctld" -c
  "$ROOT/usr/sbin/slurmd" -d "$ROOT/usr/sbin/slurmstepd"
  for _ in $(seq 100); do
    [ "$("$DIR/bin/sinfo" -h -p cpu -o %T 2>/dev/null)" = idle ] && return
    sleep 0.2
  done
  echo "node did not become idle; see $DIR/log" >&2; stop; exit 1
}

case ${1:-start} in start) start;; stop) stop;; *) echo "usage: $0 start|stop" >&2; exit 2;; esac
