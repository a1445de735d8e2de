/* The loop: refreshes, keys and signals. */
#include "cli/top/top.h"

#include "cli/message.h"
#include "cli/output.h"
#include "cli/top/draw.h"
#include "cli/top/notices.h"
#include "cli/top/screen.h"

#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)
#define FIRST_REFRESH_NS (SECOND / 4)
/* Signals may land on the trace's thread, and so not end our wait. */
#define MAX_WAIT_MS 100

struct top {
	struct cbt_trace *trace;
	struct view view;
	struct cbt_error error; /* it ends the loop */
};

static volatile sig_atomic_t must_quit, must_save, must_reset;

static void on_signal(int number)
{
	if (number == SIGUSR1)
		must_save = true;
	else if (number == SIGUSR2)
		must_reset = true;
	else
		must_quit = true;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

static uint64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static void update(struct top *top)
{
	struct cbt_snapshot *window = cbt_trace_window(top->trace, &top->error);
	struct cbt_snapshot *total = window ? cbt_trace_snapshot(top->trace, &top->error) : NULL;

	if (!total)
		cbt_snapshot_free(window);
	else if (!view_update(&top->view, total, window))
		fail_memory(&top->error);
}

static void reset(struct top *top)
{
	cbt_trace_reset(top->trace);
	view_forget_history(&top->view);
	update(top);
	snprintf(top->view.status, sizeof(top->view.status), "The counts were reset.");
}

/* Saves what the screen shows, so that pausing keeps a moment. */
static void save(struct top *top)
{
	struct view *view = &top->view;
	struct cbt_render_options *options = cbt_render_options_new();
	struct cbt_error error = { CBT_FAILED, "out of memory" };
	char stamp[32] = "", path[96];
	time_t now = time(NULL);
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);
	if (view->snapshot->whole_machine)
		snprintf(path, sizeof(path), "cbtrace-all-%s.cbt", stamp);
	else
		snprintf(path, sizeof(path), "cbtrace-%d-%s.cbt", cbt_snapshot_pid(view->snapshot),
			 stamp);
	if (options && !output_set_owner(options, &error) &&
	    !cbt_snapshot_save(view->snapshot, options, path, &error))
		snprintf(view->status, sizeof(view->status), "Saved %s", path);
	else
		snprintf(view->status, sizeof(view->status), "Not saved: %.480s", error.message);
	cbt_render_options_free(options);
}

static void fold(struct view *view, int key)
{
	if (!view->shows_graphs && view->selected && view->selected->children.count)
		view->selected->folded = key == KEY_LEFT || key == '-'	  ? true
					 : key == KEY_RIGHT || key == '+' ? false
									  : !view->selected->folded;
}

static void navigate(struct view *view, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		view_move_selection(view, -1);
		break;
	case KEY_DOWN:
	case 'j':
		view_move_selection(view, 1);
		break;
	case KEY_HOME:
	case KEY_END:
		view_move_selection(view, (key == KEY_END ? 1 : -1) * (long)view_row_count(view));
		break;
	case KEY_NPAGE:
	case KEY_PPAGE:
		view->pane_scroll += (key == KEY_NPAGE ? 1 : -1) * (view->pane_height - 1);
		break;
	case '\t':
	case '1':
	case '2':
	case '3':
		if (key == '\t')
			view->pane = (view->pane + 1) % view_pane_count(view);
		else if ((unsigned)(key - '1') < view_pane_count(view))
			view->pane = key - '1';
		view->pane_scroll = 0;
		break;
	case 'g':
		view_switch_tables(view);
		break;
	case ' ':
	case '\n':
	case '+':
	case '-':
	case KEY_LEFT:
	case KEY_RIGHT:
		fold(view, key);
		break;
	case 's':
	case '>':
	case '<':
		view->sort = (view->sort + (key == '<' ? COLUMN_COUNT - 1 : 1)) % COLUMN_COUNT;
		break;
	default:
		return;
	}
	view->is_steered = true;
}

static void act(struct top *top, int key)
{
	if (key == 'q' || key == 'Q' || key == KEY_F(10))
		must_quit = true;
	else if (key == 'p')
		top->view.paused = !top->view.paused;
	else if (key == 'r')
		reset(top);
	else if (key == 'w')
		save(top);
	else if (key == ('L' & 0x1f))
		clearok(curscr, true);
	else
		navigate(&top->view, key);
	if (!top->error.status && !view_arrange(&top->view))
		fail_memory(&top->error);
}

static int next_key(void)
{
	if (must_save) {
		must_save = false;
		return 'w';
	}
	if (must_reset) {
		must_reset = false;
		return 'r';
	}
	return getch();
}

/* False once the target or the terminal has gone. */
static bool wait_for_input(const struct top *top, uint64_t until)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				{ .fd = cbt_trace_exit_fd(top->trace), .events = POLLIN } };
	uint64_t now = now_ns(), ms = until > now ? (until - now) / 1000000 + 1 : 0;

	poll(fds, ARRAY_LENGTH(fds), ms < MAX_WAIT_MS ? (int)ms : MAX_WAIT_MS);
	return !(fds[0].revents & ~POLLIN) && !fds[1].revents;
}

static void run(struct top *top, uint64_t refresh_ns, uint64_t end)
{
	uint64_t due = now_ns() + (refresh_ns < FIRST_REFRESH_NS ? refresh_ns : FIRST_REFRESH_NS);
	struct view *view = &top->view;
	bool changed = true;

	update(top);
	/* The table says which servers there are, and that changes. */
	if (!top->error.status && !view->snapshot->whole_machine)
		snprintf(view->status, sizeof(view->status), "Tracing %s",
			 cbt_trace_description(top->trace));
	while (!top->error.status && !must_quit && now_ns() < end) {
		if (notices_take(view->status, sizeof(view->status)) || changed)
			draw(view);
		if (!wait_for_input(top, due < end ? due : end))
			return;
		changed = false;
		for (int key; !top->error.status && (key = next_key()) != ERR; changed = true)
			act(top, key);
		if (top->error.status || now_ns() < due)
			continue;
		if (!view->paused)
			update(top);
		due = now_ns() + refresh_ns;
		changed = true;
	}
}

/* The screen is gone, so leave behind what it came to. */
static void print_summary(struct top *top)
{
	struct cbt_render_options *options = cbt_render_options_new();
	struct cbt_snapshot *snapshot = cbt_trace_snapshot(top->trace, &top->error);

	if (!options)
		fail_memory(&top->error);
	else if (snapshot && !cbt_render_options_set(options, "format", "summary", &top->error))
		cbt_snapshot_render(snapshot, options, stdout, &top->error);
	cbt_snapshot_free(snapshot);
	cbt_render_options_free(options);
}

int top_run(struct cbt_trace *trace, uint64_t refresh_ns, uint64_t duration_ns)
{
	struct top top = { .trace = trace };

	catch_signals();
	notices_hold(true);
	if (screen_open()) {
		run(&top, refresh_ns ?: SECOND, duration_ns ? now_ns() + duration_ns : UINT64_MAX);
		screen_close();
	} else {
		fail(&top.error, "top cannot set up this terminal: check TERM");
	}
	notices_hold(false);
	view_free(&top.view);
	cbt_trace_stop(trace);
	if (!top.error.status && isatty(STDOUT_FILENO))
		print_summary(&top);
	return top.error.status ? say_error(&top.error) : 0;
}
