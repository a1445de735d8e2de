#include "cli/top/notices.h"

#include "cli/message.h"
#include "cli/top/top.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool held;
static char latest[512];

void top_notice(void *context, enum cbt_notice_kind kind, const char *text)
{
	const char *prefix = kind == CBT_NOTICE_WARNING ? "warning: " : "";
	int length = (int)strcspn(text, "\n");

	(void)context;
	pthread_mutex_lock(&lock);
	if (held)
		snprintf(latest, sizeof(latest), "%s%.*s", prefix, length, text);
	else
		say("%s%.*s", prefix, length, text);
	pthread_mutex_unlock(&lock);
}

void notices_hold(bool hold)
{
	pthread_mutex_lock(&lock);
	held = hold;
	pthread_mutex_unlock(&lock);
}

bool notices_take(char *text, size_t size)
{
	bool any;

	pthread_mutex_lock(&lock);
	any = *latest;
	if (any)
		snprintf(text, size, "%s", latest);
	*latest = '\0';
	pthread_mutex_unlock(&lock);
	return any;
}
