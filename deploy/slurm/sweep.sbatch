#!/bin/bash
# One job that holds scheduler, workers and driver: sbatch --ntasks=64 sweep.sbatch STUDY [OPTION...]
#SBATCH --job-name=sweep
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -eu

# Every node reads these files, and no other user can.
files=$(mktemp -d "$PWD/.sweep-job.XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$files"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=sweep \
    -keyout "$files/key.pem" -out "$files/cert.pem" 2>/dev/null
export DASK_DISTRIBUTED__COMM__{REQUIRE_ENCRYPTION=True,TLS__CA_FILE="$files/cert.pem"}
export DASK_DISTRIBUTED__COMM__TLS__{SCHEDULER,WORKER,CLIENT}__{CERT="$files/cert.pem",KEY="$files/key.pem"}
dask=(--protocol tls --scheduler-file "$files/scheduler.json" --no-dashboard
    --dashboard-address 127.0.0.1:0 ${SWEEP_INTERFACE:+--interface "$SWEEP_INTERFACE"})

dask scheduler "${dask[@]}" --port 0 2>"$files/scheduler.log" &
until [ -s "$files/scheduler.json" ]; do
    kill -0 $! || { cat "$files/scheduler.log"; exit 1; }
    sleep 1
done
DASK_LOGGING__DISTRIBUTED=warning srun dask worker "${dask[@]}" --nthreads 1 --memory-limit 0 &
workers=$!

sweep run "$@" --scheduler "$files/scheduler.json" &
driver=$!
# Two minutes before the time limit: keep what has finished, and queue again for the rest.
trap 'kill $driver; wait $driver || scontrol requeue "$SLURM_JOB_ID"' USR1
wait -n $driver $workers
# If it is the workers that have ended, the driver would wait for others in vain.
if kill $driver 2>/dev/null; then exit 1; fi
