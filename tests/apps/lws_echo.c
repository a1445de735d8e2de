/*
 * A libwebsockets echo server and its client, on 127.0.0.1 only; run by lws.sh.
 *
 *   lws_echo server SECONDS STATS_FILE       prints the free port it listens on
 *   lws_echo client SECONDS PORT SIZE RATE   prints "connected", then sends at
 *                                            most SECONDS * RATE messages
 *
 * The server counts its own callbacks, as ground truth for a tracer. With
 * LWS_HOLD=1 it stops itself before the first one. SIGTERM or SIGINT ends either.
 */
#include <libwebsockets.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"
#define RX_CHUNK 4096 /* a longer message takes several RECEIVE calls */
#define MAX_MESSAGE 16384
#define MAX_SECONDS 2000000
#define NOTIFY_EVERY 10

static struct lws_context *context;
static volatile sig_atomic_t done;
static int failed;

/* ---- server ---- */

struct peer {
	size_t len;
	int complete;
	unsigned char buf[LWS_PRE + MAX_MESSAGE];
};

static struct {
	unsigned long long calls, len, nested;
} stats[LWS_CALLBACK_USER + 1];

static int echo_receive(struct lws *wsi, struct peer *peer, const void *in, size_t len)
{
	static unsigned messages;

	if (peer->complete || len > MAX_MESSAGE - peer->len)
		return -1;
	if (len)
		memcpy(peer->buf + LWS_PRE + peer->len, in, len);
	peer->len += len;
	if (!lws_is_final_fragment(wsi))
		return 0;
	peer->complete = 1;
	lws_callback_on_writable(wsi);

	/* Re-enter the callback through the library, so that some calls are nested. */
	if (++messages % NOTIFY_EVERY == 0)
		lws_callback_all_protocol(context, lws_get_protocol(wsi), LWS_CALLBACK_USER);
	return 0;
}

static int echo_send(struct lws *wsi, struct peer *peer)
{
	size_t len = peer->len;

	if (!peer->complete)
		return 0;
	peer->complete = 0;
	peer->len = 0;
	return lws_write(wsi, peer->buf + LWS_PRE, len, LWS_WRITE_BINARY) < (int)len ? -1 : 0;
}

static int echo_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
			 size_t len)
{
	static int depth;
	int ret = 0;

	if (reason > LWS_CALLBACK_USER)
		abort(); /* better no counts than incomplete ones */
	stats[reason].calls++;
	stats[reason].len += len;
	stats[reason].nested += depth > 0;

	depth++;
	if (reason == LWS_CALLBACK_RECEIVE)
		ret = echo_receive(wsi, user, in, len);
	else if (reason == LWS_CALLBACK_SERVER_WRITEABLE)
		ret = echo_send(wsi, user);
	else if (reason == LWS_CALLBACK_HTTP)
		ret = -1;
	depth--;
	return ret;
}

#ifdef PROTOCOLS_ON_HEAP
static struct lws_protocols *server_protocols;

__attribute__((constructor)) static void make_protocols(void)
{
	server_protocols = calloc(2, sizeof(*server_protocols));
	if (!server_protocols)
		abort();
	server_protocols->name = "echo";
	server_protocols->callback = echo_callback;
	server_protocols->per_session_data_size = sizeof(struct peer);
	server_protocols->rx_buffer_size = RX_CHUNK;
}
#else
static const struct lws_protocols server_protocols[] = {
	{ .name = "echo",
	  .callback = echo_callback,
	  .per_session_data_size = sizeof(struct peer),
	  .rx_buffer_size = RX_CHUNK },
	{ 0 },
};
#endif

static int write_stats(const char *path)
{
	FILE *f = fopen(path, "w");

	if (!f)
		return -1;
	for (int r = 0; r <= LWS_CALLBACK_USER; r++)
		if (stats[r].calls)
			fprintf(f, "REASON %d calls %llu len %llu nested %llu\n", r, stats[r].calls,
				stats[r].len, stats[r].nested);
	return fclose(f);
}

/* ---- client: one message in flight, the next one a period after its echo ---- */

static struct {
	size_t size, echoed;
	long left;
	lws_usec_t period;
	int due;
} client;

static int client_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
			   size_t len)
{
	static unsigned char buf[LWS_PRE + MAX_MESSAGE];

	(void)user;
	switch (reason) {
	case LWS_CALLBACK_CLIENT_ESTABLISHED:
		puts("connected");
		fflush(stdout);
		/* fall through */
	case LWS_CALLBACK_TIMER:
		client.due = 1;
		lws_callback_on_writable(wsi);
		break;
	case LWS_CALLBACK_CLIENT_WRITEABLE:
		if (!client.due)
			break;
		client.due = 0;
		client.echoed = 0;
		memset(buf + LWS_PRE, 'x', client.size); /* lws_write masks it in place */
		if (lws_write(wsi, buf + LWS_PRE, client.size, LWS_WRITE_BINARY) < (int)client.size)
			return -1;
		break;
	case LWS_CALLBACK_CLIENT_RECEIVE:
		client.echoed += len;
		if (client.echoed < client.size)
			break;
		if (--client.left == 0)
			done = 1;
		else
			lws_set_timer_usecs(wsi, client.period);
		break;
	case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
	case LWS_CALLBACK_CLIENT_CLOSED:
		if (!done) {
			fprintf(stderr, "lws_echo: %s\n", in ? (char *)in : "connection closed");
			failed = done = 1;
		}
		break;
	default:
		break;
	}
	return 0;
}

static const struct lws_protocols client_protocols[] = {
	{ .name = "echo", .callback = client_callback, .rx_buffer_size = MAX_MESSAGE },
	{ 0 },
};

/* ---- common ---- */

static void die(const char *message)
{
	fprintf(stderr, "lws_echo: %s\n", message);
	exit(1);
}

static long number(const char *text, long max)
{
	char *end;
	long n = strtol(text, &end, 10);

	if (*end || n < 1 || n > max)
		die("bad or out-of-range number");
	return n;
}

static void on_signal(int sig)
{
	(void)sig;
	done = 1;
}

/* Bounds the wait in lws_service, so that a signal just before it is not missed. */
static void on_tick(lws_sorted_usec_list_t *sul)
{
	lws_sul_schedule(context, 0, sul, on_tick, 200 * LWS_US_PER_MS);
}

static void start(const struct lws_protocols *protocols, int port)
{
	struct lws_context_creation_info info = {
		.port = port,
		.iface = LOOPBACK,
		.protocols = protocols,
		.gid = -1,
		.uid = -1,
		.fd_limit_per_thread = 32,
		.options =
			LWS_SERVER_OPTION_DISABLE_IPV6 | LWS_SERVER_OPTION_FAIL_UPON_UNABLE_TO_BIND,
	};

	lws_set_log_level(LLL_ERR, NULL);
	context = lws_create_context(&info);
	if (!context)
		die("cannot create the libwebsockets context");
}

static void serve(long seconds)
{
	static lws_sorted_usec_list_t tick;
	lws_usec_t end = lws_now_usecs() + seconds * LWS_US_PER_SEC;

	on_tick(&tick);
	while (!done && lws_now_usecs() < end)
		if (lws_service(context, 0) < 0)
			failed = done = 1;
	done = 1;
	lws_sul_cancel(&tick);
	lws_context_destroy(context);
}

static void run_server(long seconds, const char *stats_path)
{
	const char *hold = getenv("LWS_HOLD");

	if (hold && !strcmp(hold, "1"))
		raise(SIGSTOP);
	start(server_protocols, 0);
	printf("%d\n", lws_get_vhost_listen_port(lws_get_vhost_by_name(context, "default")));
	fflush(stdout);
	serve(seconds);
	if (write_stats(stats_path))
		die("cannot write the statistics file");
}

static void run_client(long seconds, int port, size_t size, long rate)
{
	struct lws_client_connect_info to = {
		.address = LOOPBACK,
		.host = LOOPBACK,
		.port = port,
		.path = "/",
		.protocol = "echo",
	};

	client.size = size;
	client.left = seconds * rate;
	client.period = LWS_US_PER_SEC / rate;
	start(client_protocols, CONTEXT_PORT_NO_LISTEN);
	to.context = context;
	if (!lws_client_connect_via_info(&to))
		die("cannot connect");
	serve(seconds);
}

int main(int argc, char **argv)
{
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	unsetenv("http_proxy"); /* libwebsockets would use it even for 127.0.0.1 */

	if (argc == 4 && !strcmp(argv[1], "server"))
		run_server(number(argv[2], MAX_SECONDS), argv[3]);
	else if (argc == 6 && !strcmp(argv[1], "client"))
		run_client(number(argv[2], MAX_SECONDS), number(argv[3], 65535),
			   number(argv[4], MAX_MESSAGE), number(argv[5], 1000));
	else
		die("usage: lws_echo server SECONDS STATS_FILE | client SECONDS PORT SIZE RATE");
	return failed;
}
