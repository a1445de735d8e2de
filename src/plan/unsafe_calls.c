#include "plan/unsafe_calls.h"

#include "base/c_names.h"
#include "base/vec.h"

#include <string.h>

/*
 * A function that always makes a syscall from its own frame needs no probe, which would slow every
 * thread that calls it: the syscall's stack names it. Each name stands for its variants too.
 */
/* clang-format off */
static const char *const c_functions[] = {
	/* Streams take a lock, and now and then allocate or make a syscall. */
	"fopen", "fdopen", "freopen", "fmemopen", "fopencookie", "open_memstream",
	"open_wmemstream", "tmpfile", "popen", "pclose", "fclose", "fcloseall", "fflush",
	"printf", "fprintf", "dprintf", "asprintf", "vprintf", "vfprintf", "vdprintf", "vasprintf",
	"wprintf", "fwprintf", "vwprintf", "vfwprintf", "scanf", "fscanf", "vscanf", "vfscanf",
	"wscanf", "fwscanf", "puts", "fputs", "putchar", "fputc", "putc", "fwrite", "fread",
	"getchar", "fgetc", "getc", "ungetc", "fgets", "getline", "getdelim", "putwchar", "fputwc",
	"putwc", "fputws", "getwchar", "fgetwc", "fgetws", "fflush_unlocked", "fwrite_unlocked",
	"fread_unlocked", "fputs_unlocked", "fgets_unlocked", "setlinebuf", "setbuf", "setbuffer",
	"setvbuf", "rewind", "fseek", "fseeko", "ftell", "ftello", "fgetpos", "fsetpos", "feof",
	"ferror", "clearerr", "flockfile", "funlockfile",
	"perror", "psignal", "warn", "warnx", "vwarn", "vwarnx", "error", "syslog", "vsyslog",
	"opendir", "readdir", "closedir", "scandir",

	/* Waking a waiter is a syscall, whenever there is one. */
	"pthread_mutex_unlock", "pthread_rwlock_unlock", "pthread_cond_signal",
	"pthread_cond_broadcast", "pthread_cond_init", "pthread_cond_destroy", "sem_post",
	"mtx_unlock", "cnd_signal", "cnd_broadcast", "thrd_create", "thrd_join", "pthread_create",
	"pthread_join", "pthread_timedjoin_np", "pthread_clockjoin_np", "pthread_detach",
	"pthread_cancel", "fork", "system", "posix_spawn", "posix_spawnp",

	/* These take a lock of the C library's own. */
	"rand", "srand", "random", "srandom", "initstate", "setstate", "ctime", "ctime_r",
	"localtime", "localtime_r", "gmtime", "gmtime_r", "mktime", "timegm", "strftime", "tzset",
	"setlocale", "newlocale", "strerror", "strerror_r", "gettext", "dgettext", "dcgettext",
	"setenv", "unsetenv", "putenv", "__cxa_atexit", "__cxa_thread_atexit_impl", "malloc_trim",
	"mallopt", "mallinfo", "mallinfo2", "malloc_stats", "malloc_info", "dlopen", "dlmopen",
	"dlclose", "dlsym", "dlvsym", "dladdr", "backtrace", "iconv_open", "getaddrinfo",
	"getnameinfo", "gethostbyname",

	/* These may skip their syscall, or leave it to another function. */
	"posix_madvise", "shm_open", "shm_unlink", "sem_open", "sem_close", "mkfifo",
};
/* clang-format on */

/* By the start of the symbol. Stream code that is inlined still calls one of these. */
static const struct {
	const char *prefix, *name;
} cxx_functions[] = {
	{ "__cxa_guard_acquire", "__cxa_guard_acquire" },
	{ "__cxa_allocate_exception", "__cxa_allocate_exception" },
	/* libstdc++ */
	{ "_ZSt4endlI", "std::endl" },
	{ "_ZSt5flushI", "std::flush" },
	{ "_ZNSolsE", "std::ostream::operator<<" },
	{ "_ZNSo9_M_insertI", "std::ostream::operator<<" },
	{ "_ZSt16__ostream_insertI", "std::ostream::operator<<" },
	{ "_ZStlsISt11char_traitsIcEERSt13basic_ostream", "std::ostream::operator<<" },
	{ "_ZNSo3putE", "std::ostream::put" },
	{ "_ZNSo5writeE", "std::ostream::write" },
	{ "_ZNSo5flushE", "std::ostream::flush" },
	{ "_ZNSirsE", "std::istream::operator>>" },
	{ "_ZNSi10_M_extractI", "std::istream::operator>>" },
	{ "_ZNSi4readE", "std::istream::read" },
	{ "_ZSt7getlineI", "std::getline" },
	/* Every other operation on a stream begins by making a sentry. */
	{ "_ZNSo6sentryC", "std::ostream" },
	{ "_ZNSi6sentryC", "std::istream" },
	{ "_ZNSt13basic_ostreamIwSt11char_traitsIwEE6sentryC", "std::wostream" },
	{ "_ZNSt13basic_istreamIwSt11char_traitsIwEE6sentryC", "std::wistream" },
	/* libc++ */
	{ "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE6sentryC", "std::ostream" },
	{ "_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE6sentryC", "std::istream" },
	{ "_ZNSt3__113basic_ostreamIwNS_11char_traitsIwEEE6sentryC", "std::wostream" },
	{ "_ZNSt3__113basic_istreamIwNS_11char_traitsIwEEE6sentryC", "std::wistream" },
};

static bool find_cxx_function(const char *symbol, struct unsafe_call *call)
{
	for (size_t i = 0; i < ARRAY_LENGTH(cxx_functions); i++) {
		const char *prefix = cxx_functions[i].prefix;

		if (!strncmp(symbol, prefix, strlen(prefix))) {
			*call = (struct unsafe_call){ cxx_functions[i].name, i };
			return !strchr(symbol, '.');
		}
	}
	return false;
}

static bool find_c_function(const char *symbol, struct unsafe_call *call)
{
	const struct c_name name = c_source_name(symbol);

	for (size_t i = 0; i < ARRAY_LENGTH(c_functions); i++) {
		if (!strcmp(name.text, c_functions[i])) {
			*call = (struct unsafe_call){ c_functions[i],
						      ARRAY_LENGTH(cxx_functions) + i };
			return true;
		}
	}
	return false;
}

bool unsafe_call_of_symbol(const char *symbol, bool in_c_library, struct unsafe_call *call)
{
	return (symbol[0] == '_' && find_cxx_function(symbol, call)) ||
	       (in_c_library && find_c_function(symbol, call));
}
