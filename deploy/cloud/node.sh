#!/usr/bin/env bash
# One machine's part in a Dask cluster behind mutual TLS. README.md beside this file has the steps.
#
#   node.sh certificate                   makes certificate.pem and key.pem in the working folder
#   node.sh scheduler ADDRESS[:PORT]      ADDRESS is this machine's own, on the private network
#   node.sh workers ADDRESS SCHEDULER     one for each core, or WORKERS of them
set -euo pipefail

# Whoever can connect to Dask can run code, so both sides must show the certificate.
common=(--tls-ca-file certificate.pem --tls-cert certificate.pem --tls-key key.pem --protocol tls)
common+=(--no-dashboard --dashboard-address 127.0.0.1:0)
# Dask's status pages have no password.
export DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES="[]" DASK_DISTRIBUTED__WORKER__HTTP__ROUTES="[]"

case "${1:-} $#" in
"certificate 1")
    umask 077
    openssl req -x509 -newkey rsa:3072 -noenc -days 30 -subj /CN=cvdist -keyout key.pem -out certificate.pem
    ;;
"scheduler 2")
    export DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL=None # a model may hold the GIL for long
    exec dask scheduler --host "$2" "${common[@]}"
    ;;
"workers 3")
    export DASK_DISTRIBUTED__WORKER__DAEMON=False # a model may start processes of its own
    export MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432
    exec dask worker "$3" --host "$2" --nworkers "${WORKERS:-$(nproc)}" --nthreads 1 --memory-limit 0 \
        --death-timeout 300 "${common[@]}"
    ;;
*)
    echo "usage: $0 certificate | scheduler ADDRESS[:PORT] | workers ADDRESS SCHEDULER" >&2
    exit 2
    ;;
esac
