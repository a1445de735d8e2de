/* Other programs on the machine. The argument after the first two is their victim, or its pipe. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "rig.h"

static pid_t victim(void)
{
	return strtol(arguments[0], NULL, 10);
}

static void burst(void)
{
	work(20);
}

static void hog(void)
{
	HELPER(NULL, burst, .core = LAST_CORE);
}

static void modest_hog(void)
{
	CHECK(setpriority(PRIO_PROCESS, 0, 7) == 0);
	hog();
}

static void urgent(void)
{
	HELPER(NULL, burst, .pause = 300, .priority = 90, .core = LAST_CORE);
}

/* Below every audio thread, but it leaves ordinary threads nothing unless the kernel steps in. */
static void poller(void)
{
	HELPER(NULL, burst, .priority = 1, .core = LAST_CORE);
}

static void stop_and_continue(void)
{
	kill(victim(), SIGSTOP);
	sleep_for(ms(80));
	kill(victim(), SIGCONT);
}

static void stop(void)
{
	HELPER(NULL, stop_and_continue, .pause = 300);
}

static void wait_for_cue(void)
{
	while (!tally->cue)
		sleep_for(ms(20));
}

/* As RealtimeKit does when it takes the machine for stuck. */
static void demote(void)
{
	char path[32];

	wait_for_cue();
	snprintf(path, sizeof(path), "/proc/%d/task", victim());
	DIR *threads = opendir(path);

	CHECK(threads != NULL);
	for (struct dirent *entry; (entry = readdir(threads));)
		if (entry->d_name[0] != '.')
			sched_setscheduler(strtol(entry->d_name, NULL, 10), SCHED_OTHER,
					   &(struct sched_param){ 0 });
	closedir(threads);
}

static void allow_no_time(void)
{
	wait_for_cue();
	CHECK(prlimit(victim(), RLIMIT_RTTIME, &(struct rlimit){ 0, 0 }, NULL) == 0);
}

static void upload(void)
{
	static char data[65536];
	int pipe = open(arguments[0], O_RDONLY);

	for (int64_t stall = now() + ms(500); read(pipe, data, sizeof(data)) > 0;)
		if (now() > stall) {
			sleep_for(ms(500));
			stall = now() + about(500);
		}
}

static int timers[800];

static void arm_timers(void)
{
	struct itimerspec together = { .it_value = to_timespec(now() + ms(50)) };

	for (size_t i = 0; i < COUNT_OF(timers); i++)
		CHECK(timerfd_settime(timers[i], TFD_TIMER_ABSTIME, &together, NULL) == 0);
}

/* Many timers with many watchers expire together, all in one interrupt. */
static void timer_storm(void)
{
	for (size_t i = 0; i < COUNT_OF(timers); i++)
		timers[i] = timerfd_create(CLOCK_MONOTONIC, 0);
	for (int watchers = 0; watchers < 200; watchers++) {
		int watcher = epoll_create1(0);

		for (size_t i = 0; i < COUNT_OF(timers); i++)
			CHECK(!epoll_ctl(watcher, EPOLL_CTL_ADD, timers[i],
					 &(struct epoll_event){ .events = EPOLLIN }));
	}
	HELPER(NULL, arm_timers, .pause = 300, .core = LAST_CORE);
}

static gid_t groups[65536];

static void set_groups(void)
{
	CHECK(syscall(SYS_setgroups, COUNT_OF(groups), groups) == 0);
}

/* The kernel sorts this thread's groups in one piece, unless it is preemptible. */
static void long_syscall(void)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		groups[i] = about(1000);
	HELPER(NULL, set_groups, .pause = 200, .core = LAST_CORE);
}

MAIN(SCENARIO(hog), SCENARIO(modest_hog), SCENARIO(urgent), SCENARIO(poller), SCENARIO(stop),
     SCENARIO(demote), SCENARIO(allow_no_time), SCENARIO(upload), SCENARIO(timer_storm),
     SCENARIO(long_syscall))
