/* Callbacks that are left in every way but the plain one. */
#include "harness.h"

#include <csetjmp>
#include <csignal>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdexcept>
#include <sys/prctl.h>
#include <sys/time.h>
#include <ucontext.h>
#include <vector>

namespace
{
const int calls = 100;
const size_t stack_size = 256 * 1024;
void (*work)();
void (*escape)();
int call;
jmp_buf landing;
ucontext_t scheduler, fibers[2];
int current_fiber;
volatile sig_atomic_t signals;
} // namespace

PROBED void process()
{
	work();
	BARRIER();
}

/* Every tenth call does not return. */
PROBED void decode()
{
	if (call % 10 == 3)
		escape();
	KEEP(getppid());
}

static void throw_error()
{
	throw std::runtime_error("bad frame");
}

static void jump_out()
{
	longjmp(landing, 1); /* NOLINT(cert-err52-cpp) */
}

/* Deeper than the dead frames were, so the stack pointer alone cannot tell that they are dead. */
PROBED void recover()
{
	char scratch[2048];

	memset(scratch, 0, sizeof(scratch));
	KEEP(scratch);
	KEEP(getuid());
}

static void catch_around(void (*function)())
{
	try {
		function();
	} catch (const std::exception &) {
		recover();
	}
}

static void run(void (*each_call)())
{
	work = each_call;
	for (call = 0; call < calls; call++)
		catch_around(process);
}

static void jumps()
{
	escape = jump_out;
	work = decode;
	for (call = 0; call < calls; call++) {
		if (setjmp(landing) == 0) /* NOLINT(cert-err52-cpp) */
			process();
		else
			recover();
	}
}

static void yield_in_mid_call()
{
	swapcontext(&fibers[current_fiber], &scheduler);
	KEEP(getppid());
}

static void fiber_main()
{
	for (int i = 0; i < calls / 2; i++)
		process();
}

static void interleave_fibers()
{
	std::vector<char> stacks(2 * stack_size);

	work = yield_in_mid_call;
	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = { &stacks[i * stack_size], 0, stack_size };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], fiber_main, 0);
	}
	for (int turn = 0; turn < calls + 2; turn++) {
		current_fiber = turn % 2;
		swapcontext(&scheduler, &fibers[current_fiber]);
		KEEP(getuid());
	}
}

PROBED void recurse(int levels)
{
	if (levels > 1)
		recurse(levels - 1);
	BARRIER();
}

PROBED void tail_callee()
{
	KEEP(getppid());
}

PROBED void direct_tail()
{
	tail_callee();
}

PROBED void indirect_tail(void (*next)())
{
	next();
}

PROBED __attribute__((cold)) void complain()
{
	BARRIER();
}

/* A jump table, and a return from a part that gcc moves out of line. */
PROBED long dispatch(int operation)
{
	switch (operation) {
	case 0:
		return getppid() + 1;
	case 1:
		return getppid() * 3;
	case 2:
		return getppid() - 5;
	case 3:
		return getppid() ^ 7;
	case 4:
		return getppid() / 9;
	default:
		complain();
		return -getppid();
	}
}

static void tails()
{
	for (call = 0; call < calls; call++) {
		direct_tail();
		KEEP(getuid());
		indirect_tail(tail_callee);
		KEEP(getuid());
		KEEP(dispatch(call % 6));
		sleep_for(2 * MS);
	}
}

PROBED void on_signal(int)
{
	signals = signals + 1;
}

static void handle(int number, int flags)
{
	struct sigaction action = {};

	action.sa_handler = on_signal;
	action.sa_flags = flags | SA_RESTART;
	CHECK(sigaction(number, &action, nullptr) == 0);
}

static void raise_in_mid_call()
{
	raise(SIGUSR1);
	KEEP(getppid());
}

/* The handler's stack lies above the callback's, where a dead frame's caller would be. */
static void signals_on_other_stack()
{
	char memory[stack_size];
	stack_t stack = { memory, 0, sizeof(memory) };

	CHECK(sigaltstack(&stack, nullptr) == 0);
	handle(SIGUSR1, SA_ONSTACK);
	run(raise_in_mid_call);
}

/* Signals land anywhere, also between a probe and its instruction. */
static void signal_storm()
{
	itimerval often = { { 0, 1000 }, { 0, 1000 } }, never = {};
	long count = 0;

	work = complain;
	handle(SIGALRM, 0);
	setitimer(ITIMER_REAL, &often, nullptr);
	for (; signals < 200; count++)
		process();
	setitimer(ITIMER_REAL, &never, nullptr);
	truth("calls", count);
	truth("signals", signals);
}

static void *call_once(void *)
{
	process();
	return nullptr;
}

static void end_thread()
{
	syscall(SYS_exit, 0);
}

static void churn()
{
	work = decode;
	escape = end_thread;
	for (call = 0; call < 10 * calls; call++)
		join_thread(start_thread("brief", call_once, nullptr));
}

/* Any other syscall, such as that of a return probe, kills the process. */
static void confined()
{
	std::vector<sock_filter> filter = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };

	for (unsigned allowed : { SYS_read, SYS_write, SYS_getppid, SYS_exit_group }) {
		filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed, 0, 1));
		filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
	}
	filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));
	sock_fprog program = { static_cast<unsigned short>(filter.size()), filter.data() };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
	run(tail_callee);
}

static void entered_before_attach()
{
	work = done;
	process();
	run(tail_callee);
}

/* Number 20 is getpid in the 32-bit table, and writev in the 64-bit one. */
static void old_getpid()
{
#ifdef __x86_64__
	long number = 20;

	__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
#endif
}

int main(int argc, char **argv)
{
	static const scenario scenarios[] = {
		{ "throw", [] { run(decode); } },
		{ "catch-inside", [] { run([] { catch_around(decode); }); } },
		{ "longjmp", jumps },
		{ "fibers", interleave_fibers },
		{ "recursion", [] { recurse(1000), recurse(3); } },
		{ "tails", tails },
		{ "signal", [] { handle(SIGUSR1, 0), run(raise_in_mid_call); } },
		{ "signal-stack", signals_on_other_stack },
		{ "signal-storm", signal_storm },
		{ "churn", churn },
		{ "seccomp", confined },
		{ "mid-call", entered_before_attach },
		{ "int80", [] { run(old_getpid); } },
	};

	escape = throw_error;
	return run_rounds(FIND_SCENARIO(scenarios, argv[argc - 1]));
}
