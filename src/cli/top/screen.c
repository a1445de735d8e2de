#include "cli/top/screen.h"

#include "base/vec.h"
#include "cli/message.h"
#include "cli/top/top.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#define ALARM_PAIR 1
#define ESCAPE_DELAY_MS 50

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGABRT, SIGFPE, SIGSEGV,
				     SIGBUS,  SIGALRM, SIGXCPU, SIGXFSZ };

static SCREEN *screen;
static bool has_utf8, has_colour;
static struct termios original_modes;
static char leave_sequence[256];
static size_t leave_size;

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text && text != (char *)-1 ? text : "";
}

bool top_can_run(void)
{
	bool usable;
	int cause;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		say("top needs a terminal; for a file or a pipe, use cbtrace -p PID -i 1s");
		return false;
	}
	usable = setupterm(NULL, STDOUT_FILENO, &cause) == OK;
	if (usable) {
		usable = *capability("cup");
		del_curterm(cur_term);
	}
	if (!usable)
		say("top cannot draw on a terminal of the type '%s': try TERM=xterm",
		    getenv("TERM") ?: "");
	return usable;
}

/* endwin is not safe in a signal handler, so this does its job with what is. */
static void leave_and_die(int number)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
	(void)!write(STDOUT_FILENO, leave_sequence, leave_size);
	raise(number);
}

static void on_fatal_signals(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = (int)SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
		sigaction(fatal_signals[i], &action, NULL);
}

bool screen_open(void)
{
	const char *no_colour = getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	has_utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	tcgetattr(STDIN_FILENO, &original_modes);
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return false;
	snprintf(leave_sequence, sizeof(leave_sequence), "%s%s%s%s", capability("sgr0"),
		 capability("rmkx"), capability("cnorm"), capability("rmcup"));
	leave_size = strlen(leave_sequence);
	on_fatal_signals(leave_and_die);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		     use_default_colors() == OK && init_pair(ALARM_PAIR, COLOR_RED, -1) == OK;
	return true;
}

void screen_close(void)
{
	endwin();
	on_fatal_signals(SIG_DFL);
	delscreen(screen);
}

bool screen_has_utf8(void)
{
	return has_utf8;
}

attr_t screen_alarm(void)
{
	return has_colour ? COLOR_PAIR(ALARM_PAIR) | A_BOLD : A_BOLD;
}

/* Reads the character at TEXT, or what stands for it here. Returns its size in bytes. */
static size_t next_character(const char *text, size_t size, wchar_t *character)
{
	mbstate_t state = { 0 };
	size_t length = 1;

	while (length < size && (text[length] & 0xc0) == 0x80)
		length++;
	if (length == 1 && *text >= ' ' && *text <= '~')
		*character = (wchar_t)*text;
	else if (length == 2 && !strncmp(text, "\u00a0", 2))
		*character = L' ';
	else if (!has_utf8 || mbrtowc(character, text, length, &state) != length ||
		 wcwidth(*character) < 1)
		*character = length == 2 && !strncmp(text, "µ", 2) ? L'u' : L'?';
	return length;
}

size_t screen_fit(const char *text, size_t size, int width)
{
	size_t used = 0;

	while (used < size) {
		wchar_t character;
		size_t length = next_character(text + used, size - used, &character);

		width -= wcwidth(character);
		if (width < 0)
			break;
		used += length;
	}
	return used;
}

size_t screen_put_part(int y, int x, int width, attr_t style, const char *text, size_t size)
{
	size = screen_fit(text, size, width < COLS - x ? width : COLS - x);
	if (move(y, x) == ERR)
		return size;
	attrset((int)style);
	for (size_t used = 0; used < size;) {
		wchar_t character;

		used += next_character(text + used, size - used, &character);
		addnwstr(&character, 1);
	}
	attrset(A_NORMAL);
	return size;
}

void screen_put(int y, int x, int width, attr_t style, const char *text)
{
	screen_put_part(y, x, width, style, text, strlen(text));
}
