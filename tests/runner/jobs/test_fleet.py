"""`run --cluster` on a real Slurm and a real Grid Engine."""

import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client, Security

import cvdist
from cvdist.runner.jobs import fleet
from tests import support
from tests.runner.jobs.rig import blocks_done, started, until, write_profile, write_study


def listening(processes):
    sockets = (each for process in processes for each in process.net_connections())
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


def assert_strangers_are_refused(address, certificate, key):
    stranger = Security.temporary()
    trusting = Security(
        tls_ca_file=str(certificate),
        tls_client_cert=stranger.tls_client_cert,
        tls_client_key=stranger.tls_client_key,
    )
    for where, security in [(address.replace("tls:", "tcp:"), None), (address, trusting)]:
        with pytest.raises(OSError):
            Client(where, security=security, timeout=1, set_as_default=False)
    ours = Security(tls_ca_file=str(certificate), tls_client_cert=str(certificate), tls_client_key=str(key))
    with Client(address, security=ours, set_as_default=False) as client:
        assert len(client.nthreads()) == 2


def assert_private(process, store):
    (private,) = store.parent.glob("*.jobs/*/private")
    assert private.stat().st_mode & 0o077 == 0
    address = re.search(r"tls://\S+", private.with_name("worker.sh").read_text())[0]
    assert_strangers_are_refused(address, private / "certificate.pem", private / "key.pem")
    nannies = [p for p in psutil.process_iter(["cmdline"]) if address in (p.info["cmdline"] or [])]
    workers = [child for nanny in nannies for child in nanny.children()]
    assert len(nannies) == 2
    assert listening([psutil.Process(process.pid), *nannies, *workers]) == {"127.0.0.1"}


@pytest.mark.slow
def test_a_cancelled_job_is_replaced_and_strangers_are_refused(site, study, store, gate, reference, tmp_path):
    log = tmp_path / "log"
    cluster = write_profile(store.parent, **site.profile())
    with started(log, "run", study, "-o", store, "--cluster", cluster, prefix=site.prefix) as process:
        until(lambda: blocks_done(store) == 2 and "2 working" in log.read_text())
        if not site.prefix:  # Grid Engine has a network of its own, which this process cannot reach
            assert_private(process, store)
        first = site.queued()
        site.cancel(first[0])
        until(lambda: blocks_done(store) == 3)  # the other job still hangs, so this is the new one's
        assert len(set(site.queued()) - set(first)) == 1
        gate.unlink()
        assert process.wait(120) == 0
    assert not site.queued() and not list(store.parent.glob("*.jobs"))
    assert cvdist.verify(store).ok
    support.assert_same_store(store, reference)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_job(busy_site, folder, store, tmp_path, stop):
    (folder / "s.toml").write_text(
        'block_size = 5\n[experiments.e]\nmodel = "location"\nn = 10\nreplications = 10'
    )
    log = tmp_path / "log"
    cluster = write_profile(folder, **busy_site.profile())
    with started(log, "run", "s.toml", "-o", store, "--cluster", cluster) as process:
        until(lambda: "queued" in log.read_text())
        assert len(cvdist.status(store).queue) == 2
        process.send_signal(stop)
        assert process.wait(30) == (1 if stop == signal.SIGINT else -stop)
    if stop == signal.SIGKILL:
        assert len(cvdist.cancel(store)) == 2
    assert not busy_site.queued() and not list(folder.rglob("key.pem"))


@pytest.mark.slow
def test_jobs_that_do_not_connect_are_explained(some_site, store, monkeypatch, caplog, capsys):
    monkeypatch.setattr(fleet, "_CONNECT_SECONDS", 0)
    failing = some_site.profile(prologue=["echo no route to host", "sleep 2", "exit 1"])
    with pytest.raises(cvdist.RunError, match=r"(?s)no route to host.*`interface`.*cvdist submit"):
        cvdist.run(support.study(n=[10], block_size=50), store, cluster=failing)
    assert "running but not connected" in capsys.readouterr().err
    assert "is running but has not connected" in caplog.text and "`interface`" in caplog.text
    assert not some_site.queued()
    assert "no route to host" in cvdist.status(store).failed_jobs[0]["tail"]


@pytest.mark.slow
def test_nodes_that_cannot_see_the_store_or_the_study_still_work(
    some_site, folder, reference, tmp_path, monkeypatch
):
    """Only the run's own process has the folder mounted."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    (empty := tmp_path / "login node").mkdir()
    write_study(folder)
    write_profile(folder, **some_site.profile(jobs=1))
    mounted = ["unshare", "--mount", "sh", "-c", 'mount --bind . "$0" && cd "$0" && exec "$@"', empty]
    arguments = "run", "study.toml", "-o", "store.zarr", "--cluster", "profile.toml"
    with started(log := tmp_path / "log", *arguments, prefix=(*some_site.prefix, *mounted)) as process:
        assert process.wait(180) == 0, log.read_text()
    assert "hand their blocks back" in log.read_text() and "themselves" not in log.read_text()
    assert not [*empty.iterdir(), *tmp_path.rglob("key.pem"), *some_site.queued()]
    support.assert_same_store(folder / "store.zarr", reference)


@pytest.mark.slow
def test_a_suspended_job_loses_its_blocks(slurm, study, store, gate, reference, monkeypatch, capsys):
    monkeypatch.setattr(fleet, "_SUSPENDED_SECONDS", 1)
    monkeypatch.setattr(fleet, "_WORKING_PAUSE_SECONDS", 1)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, limits[1]), limits[1]))
    with ThreadPoolExecutor() as pool:
        run = pool.submit(cvdist.run, study, store, cluster=slurm.profile(jobs=1))
        until(lambda: blocks_done(store) == 1)
        slurm.suspend(*slurm.queued())
        gate.unlink()
        assert run.result(120).complete
    said = capsys.readouterr().err
    assert "jobs: 1 suspended" in said and "is suspended, so it is cancelled" in said
    assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == limits[1]
    support.assert_same_store(store, reference)


@pytest.mark.slow
def test_jobs_that_are_stuck_in_the_queue_are_explained_and_removed(sge, store):
    with pytest.raises(cvdist.RunError, match=r"jobs cannot start.*Eqw: can't chdir to /absent"):
        cvdist.run(support.study(n=[10]), store, cluster=sge.profile(directives=["-wd /absent"]))
    assert not sge.queued()


@pytest.mark.slow
def test_a_search_for_n_gives_the_local_answer_and_leaves_no_job(slurm, store, tmp_path, capsys):
    asked = support.study(n=20, schemes=[], replications=2000)
    sizes = cvdist.size(asked, store, "risk_refit < 1.02", cluster=slurm.profile())
    assert capsys.readouterr().err.count("replications at n") > 2
    assert len(list(store.parent.glob("*.jobs"))) == len(slurm.queued()) == 0
    assert sizes.table.equals(cvdist.size(asked, tmp_path / "local", "risk_refit < 1.02").table)
