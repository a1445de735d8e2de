"""A wait is followed through untraced threads and other processes to the one that used the time."""
import pytest

from helpers import IN_GUEST, functions, timing

MS = 1_000_000
MISSES = 3
STRETCH = 8 if IN_GUEST else 1

pytestmark = pytest.mark.timing


@pytest.fixture
def follow(start, trace):
    """Runs a chain, checks the first problem, and gives it, its calls' chains and the report."""
    def follow(name, kind, blamed, links, options=()):
        report = trace(start("chains.c", str(STRETCH), name), "-c", "process",
                       "--period", f"{25 * STRETCH}ms", *options, "-f", "summary,late")
        chains = [call["chain"] for call in report["late_calls"]
                  if [f"{link['comm']} {link['state']}" for link in call["chain"]] == links]
        problems = [problem for problem in report["verdict"]["problems"]
                    if (problem["kind"], problem["blame"]["comm"]) == (kind, blamed)]
        with timing():
            assert len(chains) >= MISSES - 1, report.output
            assert problems and problems[0]["count"] >= MISSES - 1, report.output
        return problems[:1], chains, " ".join(report.output.split())
    return follow


def some_link_is_in(chains, index, function):
    return any(function in functions(chain[index]) for chain in chains if chain[index]["stack"])


@pytest.mark.vm
def test_an_inheritance_chain_ends_at_the_last_holder(follow):
    problems, chains, text = follow("inheritance", "lock", "low",
                                    ["audio asleep", "mid asleep", "low running"])
    for problem in problems:
        assert problem["blame"]["function"] == "hold_inner"
        assert "inherits priority already" in problem["advice"]
    with timing():
        assert any(chain[2]["inherited_priority"] == 50 for chain in chains)
        assert some_link_is_in(chains, 1, "hold_outer") and some_link_is_in(chains, 2, "crunch")
        assert "followed to the end" in text and "crunch" in text


@pytest.mark.vm
def test_timed_slices_are_one_wait_for_a_lock(follow):
    problems, chains, _ = follow("timed-slices", "lock", "script",
                                 ["audio asleep", "script asleep"])
    for problem in problems:
        assert "inherit" not in problem["advice"]
    with timing():
        assert any(chain[0]["timeouts"] >= 5 for chain in chains)
        assert some_link_is_in(chains, 1, "doze")


@pytest.mark.vm
@pytest.mark.parametrize("name, kind", [("worker-lock", "waiting"), ("rt-worker-lock", "lock")])
def test_a_worker_that_waits_for_a_lock_is_no_culprit(follow, name, kind):
    _, chains, _ = follow(name, kind, "loader", ["audio asleep", "worker asleep", "loader asleep"])
    for chain in chains:
        assert (chain[1]["detail"], chain[2]["detail"]) == ("futex(WAIT)", "clock_nanosleep")


@pytest.mark.vm
def test_a_real_time_worker_that_computes_is_slow_code(follow):
    _, chains, _ = follow("rt-worker", "slow_code", "worker", ["audio asleep", "worker running"])
    with timing():
        assert some_link_is_in(chains, 1, "crunch")


@pytest.mark.vm
def test_a_worker_that_gets_no_core_lacks_a_policy(follow):
    follow("starved-worker", "no_realtime", "worker",
           ["audio asleep", "worker ready", "hog running"])


@pytest.mark.vm
def test_a_preempted_holder_blames_who_took_its_core(follow):
    _, chains, _ = follow("preempted-holder", "preempted", "hog",
                          ["audio asleep", "loader ready", "hog running"])
    with timing():
        assert some_link_is_in(chains, 2, "hog_core")


@pytest.mark.vm
def test_another_process_is_named_with_its_stack(follow):
    _, chains, _ = follow("server", "slow_code", "server", ["audio asleep", "server running"])
    for chain in chains:
        assert chain[0]["detail"] == "read(socket)" and chain[1]["pid"] != chain[0]["pid"]
    with timing():
        assert some_link_is_in(chains, 1, "crunch")


@pytest.mark.vm
def test_a_gap_is_followed_through_the_server_that_passed_it_on(follow):
    follow("passed-on", "slow_code", "upstream",
           ["audio asleep", "relay asleep", "upstream running"])


def test_a_fault_behind_a_fork_blames_the_thread_that_forked(follow):
    problems, chains, _ = follow("fork", "page_faults", "scanner",
                                 ["audio asleep", "scanner running"], ["--deadline", "2ms"])
    for problem in problems:
        assert "address space" in problem["summary"]
    stacks = [" ".join(frame["function"] for frame in chain[0]["kernel_stack"]) for chain in chains]
    # The probe's trap can meet the same lock before the fault does.
    assert all("fault" in stack or "uprobe" in stack for stack in stacks)
    with timing():
        assert any("fault" in stack for stack in stacks)


def test_kernel_work_that_does_not_give_way_is_named(follow):
    with open("/proc/cmdline") as line:
        if "preempt=none" not in line.read().split():
            pytest.skip("this kernel may preempt itself")
    problems, _, _ = follow("kernel", "kernel", "poller", ["audio ready", "poller running"],
                            ["--deadline", "600us"])
    for problem in problems:
        assert problem["blame"]["module"] == "[kernel]"
        assert "preempt=full" in problem["advice"]
